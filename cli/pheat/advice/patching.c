#include "patching.h"

#include <inttypes.h>

#include "lookup.h"
#include "names.h"
#include "progress.h"

enum {
	KEY_PATCH = 0x320,
	KEY_SOURCE_DIR,
	KEY_COMPILE_COMMANDS,
	KEY_LIBCLANG,
	KEY_PUBLIC_HEADERS,
	KEY_FROZEN,
};

static bool has_details(const struct patching *patching)
{
	return patching->opts.source_directory || patching->opts.compile_commands ||
	       patching->opts.libclang || patching->public_headers.count || patching->frozen_names.count;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct patching *patching = state->input;

	switch (key) {
	case KEY_PATCH:
		patching->is_wanted = true;
		return 0;
	case KEY_SOURCE_DIR:
		patching->opts.source_directory = argument;
		return 0;
	case KEY_COMPILE_COMMANDS:
		patching->opts.compile_commands = argument;
		return 0;
	case KEY_LIBCLANG:
		patching->opts.libclang = strcmp(argument, "none") == 0 ? "" : argument;
		return 0;
	case KEY_PUBLIC_HEADERS:
		names_add(&patching->public_headers, argument);
		return 0;
	case KEY_FROZEN:
		names_add(&patching->frozen_names, argument);
		return 0;
	case ARGP_KEY_END:
		if (has_details(patching) && !patching->is_wanted)
			usage_error(state, "--source_dir, --compile_commands, --libclang, --public_headers "
					   "and --frozen go with --patch");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp patching_argp = {
	.options =
		(const struct argp_option[]){
			{ "patch", KEY_PATCH, NULL, 0,
			  "Print a diff of the source, where its uses allow that" },
			{ "source_dir", KEY_SOURCE_DIR, "DIR", 0,
			  "With --patch, the top of the source tree" },
			{ "compile_commands", KEY_COMPILE_COMMANDS, "FILE", 0,
			  "With --patch, the build's compile_commands.json" },
			{ "libclang", KEY_LIBCLANG, "FILE", 0,
			  "With --patch, the libclang that checks the uses, or 'none'" },
			{ "public_headers", KEY_PUBLIC_HEADERS, "LIST", 0,
			  "With --patch, leave the types of these files alone" },
			{ "frozen", KEY_FROZEN, "LIST", 0,
			  "Likewise these types: names separated by commas, or file://PATH" },
			{ 0 },
		},
	.parser = parse_option,
};

static bool defines_advised_type(struct dwarves_file *file, const repack_vector *repacks)
{
	for (const struct repack *repack = repacks->items; repack < repacks->items + repacks->count;
	     repack++) {
		const struct dwarves_type *const *types = NULL;
		size_t count = 0;

		if (repack->outcome != REPACK_ADVISED)
			continue;
		if (repack->usage->file == file)
			return true;
		dwarves_error_free(dwarves_file_types(file, repack->usage->qualified_name, &types, &count));
		for (size_t i = 0; i < count; i++)
			if (layout_key(type_body(types[i])) == layout_key(repack->usage->type))
				return true;
	}
	return false;
}

/* A program and its libraries may all use a struct, so each binary with samples that defines it is loaded. */
static void load_model(struct patching *patching, const struct analysis *analysis,
		       const repack_vector *repacks)
{
	const struct dwarves_load_opts opts = { .size = sizeof(opts), .parts = DWARVES_PATCH_NEEDS };
	VECTOR(const char *) paths = { 0 };
	struct binary *binary;

	for (size_t i = 0; (binary = system_binary(analysis->input.profile->system, i)); i++) {
		struct dwarves_file *file = NULL;

		if (binary->samples)
			exit_on(binary_dwarf(binary, &file));
		if (file && defines_advised_type(file, repacks))
			require_memory(vector_push(&paths, dwarves_file_info(file)->path));
	}
	exit_on(dwarves_model_load(paths.items, paths.count, &opts, &patching->model));
	for (size_t i = 0; dwarves_model_problem(patching->model, i); i++)
		complain("%s", dwarves_model_problem(patching->model, i));
	vector_free(&paths);
}

static void freeze_types(struct patching *patching)
{
	type_vector types = { 0 };

	for (size_t i = 0; i < patching->frozen_names.count; i++)
		lookup_types(patching->model, patching->frozen_names.items[i], true, &types);

	const struct dwarves_frozen_opts opts = {
		.size = sizeof(opts),
		.public_headers = (const char *const *)patching->public_headers.items,
		.public_header_count = patching->public_headers.count,
		.types = types.items,
		.type_count = types.count,
	};

	exit_on(dwarves_frozen_new(patching->model, &opts, &patching->frozen));
	for (size_t i = 0; i < patching->public_headers.count; i++)
		if (!dwarves_frozen_header_matches(patching->frozen, i))
			remark("--public_headers: no struct is defined in a file that matches '%s'",
			       patching->public_headers.items[i]);
	vector_free(&types);
}

static const struct dwarves_type *type_in_model(const struct dwarves_model *model, const struct usage *usage)
{
	const struct dwarves_type *type = NULL;

	while ((type = dwarves_model_find(model, usage->qualified_name, type)))
		if (layout_key(dwarves_type_strip(type)) == layout_key(usage->type) &&
		    (dwarves_type_kind(type) == DWARVES_TYPEDEF) == !dwarves_type_name(usage->type))
			break;
	return type;
}

static void show_progress(void *context, double done)
{
	progress_show(context, done);
}

static void make_patch(struct patching *patching, const struct analysis *analysis,
		       const repack_vector *repacks, const struct repack_opts *opts)
{
	struct progress progress;

	patching->opts.size = sizeof(patching->opts);
	patching->opts.frozen = patching->frozen;
	patching->opts.progress = progress_start(&progress) ? show_progress : NULL;
	patching->opts.context = &progress;
	progress.activity = "checking the sources";
	exit_on(dwarves_patch_new(patching->model, &patching->opts, &patching->patch));
	patching->opts.context = NULL;
	for (size_t i = 0; i < repacks->count; i++) {
		const struct usage *usage = repacks->items[i].usage;

		if (repacks->items[i].outcome != REPACK_ADVISED)
			continue;

		const struct dwarves_type *type = type_in_model(patching->model, usage);

		if (!type) {
			complain("%s: no patch: its definition was not found again", usage->qualified_name);
			continue;
		}
		patching->results[i].goals = goals_make(&analysis->advice->store, usage, type, opts);
		require_memory(patching->results[i].goals);
		exit_on(dwarves_patch_add_goals(patching->patch, type,
						&patching->results[i].goals->locality));
	}

	struct dwarves_error *error = dwarves_patch_make(patching->patch);

	progress_end(&progress);
	exit_on(error);
}

void patching_run(struct patching *patching, const struct analysis *analysis, const repack_vector *repacks,
		  const struct repack_opts *opts)
{
	struct store *store = &analysis->advice->store;
	bool has_advice = false;

	patching->outcomes = store_array(store, const struct dwarves_patch_outcome *, repacks->count);
	patching->results = store_array(store, struct repack, repacks->count);
	require_memory(!store->has_failed);
	for (size_t i = 0; i < repacks->count; i++)
		has_advice |= repacks->items[i].outcome == REPACK_ADVISED;
	if (!has_advice)
		return;
	load_model(patching, analysis, repacks);
	freeze_types(patching);
	make_patch(patching, analysis, repacks, opts);
	for (size_t i = 0, added = 0; i < repacks->count; i++) {
		struct repack *result = &patching->results[i];

		if (!result->goals)
			continue;

		const struct dwarves_plan *plan = dwarves_patch_plan(patching->patch, added);

		patching->outcomes[i] = dwarves_patch_outcome(patching->patch, added++);
		if (!plan)
			continue;
		*result = repack_weigh(repacks->items[i].usage, result->goals, plan);
		result->outcome = REPACK_ADVISED;
	}
}

static void describe(struct out *out, const struct patching *patching, const struct analysis *analysis,
		     size_t index)
{
	const struct dwarves_patch_outcome *outcome = patching->outcomes[index];

	if (outcome->state != DWARVES_PATCH_EDITED) {
		out_format(out, "no patch: %s", outcome->message);
		if (outcome->state == DWARVES_PATCH_NO_SOURCE && !patching->opts.source_directory)
			out_text(out, "; --source_dir names another tree");
		return;
	}

	note_vector notes = plan_notes(analysis, &patching->results[index]);

	out_plan_summary(out, &patching->results[index]);
	if (*outcome->message)
		out_format(out, " %s", outcome->message);
	for (size_t i = 0; i < notes.count; i++)
		out_format(out, " %s", notes.items[i]);
	if (!outcome->is_compiler_checked)
		out_text(out, " No compiler checked all its uses.");
}

void patching_tell(const struct patching *patching, const struct analysis *analysis,
		   const repack_vector *repacks)
{
	size_t edited = 0, declined = 0;

	for (size_t i = 0; i < repacks->count; i++) {
		const struct dwarves_patch_outcome *outcome = patching->outcomes[i];
		const struct repack *repack = &repacks->items[i];
		struct out line = { 0 };

		if (plan_refusal(repack))
			remark("%s: no advice: %s", repack->usage->qualified_name, plan_refusal(repack));
		if (!outcome)
			continue;

		const struct dwarves_position *position =
			dwarves_type_position(dwarves_type_strip(outcome->type));
		bool is_edited = outcome->state == DWARVES_PATCH_EDITED;

		if (position && position->file)
			out_format(&line, "%s:%" PRIu64 ": ", position->file, position->line);
		out_format(&line, "%s: ", outcome->name);
		describe(&line, patching, analysis, i);
		(!is_edited && analysis->type_name ? complain : remark)("%s", require_text(&line));
		out_discard(&line);
		edited += is_edited;
		declined += !is_edited;
	}
	for (size_t i = 0; patching->patch && dwarves_patch_remark(patching->patch, i); i++)
		remark("%s", dwarves_patch_remark(patching->patch, i));
	if (edited)
		remark("%zu patched, %zu declined. Apply with `patch -p1` in %s. Code that is no part of "
		       "this build "
		       "was not seen: --public_headers and --frozen keep what it relies on.",
		       edited, declined, dwarves_patch_root(patching->patch));
}

void patching_free(struct patching *patching)
{
	dwarves_patch_free(patching->patch);
	dwarves_frozen_free(patching->frozen);
	dwarves_model_free(patching->model);
	names_free(&patching->public_headers);
	names_free(&patching->frozen_names);
}
