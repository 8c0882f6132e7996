#include "patch_options.h"

#include <string.h>

#include "command.h"

enum {
	KEY_PATCH = 0x1120,
	KEY_SOURCE_DIR,
	KEY_COMPILE_COMMANDS,
	KEY_LIBCLANG,
	KEY_PUBLIC_HEADERS,
	KEY_FROZEN,
};

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct patch_options *options = state->input;

	switch (key) {
	case KEY_PATCH:
		options->is_wanted = true;
		return 0;
	case KEY_SOURCE_DIR:
		options->source_directory = argument;
		return 0;
	case KEY_COMPILE_COMMANDS:
		options->compile_commands = argument;
		return 0;
	case KEY_LIBCLANG:
		options->libclang = strcmp(argument, "none") == 0 ? "" : argument;
		return 0;
	case KEY_PUBLIC_HEADERS:
		names_add(&options->public_headers, argument);
		return 0;
	case KEY_FROZEN:
		names_add(&options->frozen, argument);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option option_table[] = {
	{ "patch", KEY_PATCH, NULL, 0,
	  "Print the advice as a diff of the source, where its uses allow that" },
	{ "source_dir", KEY_SOURCE_DIR, "DIR", 0, "With --patch, the top of the source tree" },
	{ "compile_commands", KEY_COMPILE_COMMANDS, "FILE", 0,
	  "With --patch, the build's compile_commands.json" },
	{ "libclang", KEY_LIBCLANG, "FILE", 0, "With --patch, the libclang that checks the uses, or 'none'" },
	{ "public_headers", KEY_PUBLIC_HEADERS, "LIST", 0,
	  "Keep the layout of the types in these files, such as 'include/*.h'" },
	{ "frozen", KEY_FROZEN, "LIST", 0,
	  "Keep the layout of these types: names separated by commas, or file://PATH" },
	{ 0 },
};

const struct argp patch_options_argp = { .options = option_table, .parser = parse };

struct dwarves_frozen *patch_frozen_types(const struct patch_options *options,
					  const struct dwarves_model *model)
{
	struct dwarves_frozen *frozen;
	type_vector types = { 0 };

	/* One list may serve several programs, but a slip of the pen must not go unnoticed. */
	for (size_t i = 0; i < options->frozen.count; i++)
		lookup_types(model, options->frozen.items[i], true, &types);

	struct dwarves_frozen_opts opts = {
		.size = sizeof(opts),
		.public_headers = (const char *const *)options->public_headers.items,
		.public_header_count = options->public_headers.count,
		.types = types.items,
		.type_count = types.count,
	};

	exit_on(dwarves_frozen_new(model, &opts, &frozen));
	for (size_t i = 0; i < options->public_headers.count; i++)
		if (!dwarves_frozen_header_matches(frozen, i))
			remark("--public_headers: no struct is defined in a file that matches '%s'",
			       options->public_headers.items[i]);
	vector_free(&types);
	return frozen;
}

void patch_drop_frozen(const struct patch_options *options, const struct dwarves_model *model,
		       type_vector *types)
{
	struct dwarves_frozen *frozen = patch_frozen_types(options, model);
	size_t count = types->count;

	types->count = 0;
	for (size_t i = 0; i < count; i++)
		if (!dwarves_frozen_reason(frozen, types->items[i]))
			types->items[types->count++] = types->items[i];
	if (types->count < count)
		remark("frozen or public types that are left out: %zu", count - types->count);
	dwarves_frozen_free(frozen);
}

static void show_progress(void *context, double done)
{
	progress_show(context, done);
}

struct dwarves_patch_opts patch_start(const struct patch_options *options,
				      const struct dwarves_frozen *frozen, struct progress *progress)
{
	bool is_shown = progress_start(progress);

	progress->activity = "checking the sources";
	return (struct dwarves_patch_opts){ .size = sizeof(struct dwarves_patch_opts),
					    .source_directory = options->source_directory,
					    .compile_commands = options->compile_commands,
					    .libclang = options->libclang,
					    .frozen = frozen,
					    .progress = is_shown ? show_progress : NULL,
					    .context = progress };
}

void patch_sum_up(const struct dwarves_patch *patch, size_t edited, size_t declined)
{
	remark("%zu patched, %zu declined. Apply with `patch -p1` in %s. Code that is no part of this build "
	       "was not seen: --public_headers and --frozen keep what it relies on.",
	       edited, declined, dwarves_patch_root(patch));
}

void patch_options_free(struct patch_options *options)
{
	names_free(&options->public_headers);
	names_free(&options->frozen);
}
