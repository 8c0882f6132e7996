/* --patch: the advice of -k as a diff of the user's source. What is said about it goes to standard error. */
#include <inttypes.h>

#include "command.h"
#include "pahole/reports.h"
#include "pahole/selection.h"

enum {
	KEY_PATCH = 0x1120,
	KEY_SOURCE_DIR,
	KEY_COMPILE_COMMANDS,
	KEY_LIBCLANG,
	KEY_PUBLIC_HEADERS,
	KEY_FROZEN,
};

struct tally {
	size_t edited, declined, without_advice;
};

static void show_progress(void *context, double done)
{
	progress_show(context, done);
}

/* Structs that cannot shrink by themselves are added too, since they may once what they hold has shrunk. */
static void add_types(const struct run *run, struct dwarves_patch *patch)
{
	struct selection selection = run->options->selection;

	selection.packable = false;

	type_vector types = selection_apply(&selection, run->model);

	for (size_t i = 0; i < types.count; i++) {
		struct typed_constraints constraints =
			repacking_constraints(&selection.repacking, types.items[i]);
		struct dwarves_error *error =
			dwarves_patch_add_type(patch, types.items[i], &constraints.opts);

		/* A struct and a typedef of it were both named. */
		if (error && dwarves_error_code(error) == DWARVES_ERROR_BAD_ARGUMENT)
			dwarves_error_free(error);
		else
			exit_on(error);
		typed_constraints_free(&constraints);
	}
	vector_free(&types);
}

static void describe(const struct run *run, const struct dwarves_patch_outcome *outcome, struct out *out)
{
	if (outcome->state == DWARVES_PATCH_EDITED) {
		out_format(out, "%" PRIu64 " -> %" PRIu64 " bytes.%s%s", outcome->old_size, outcome->new_size,
			   *outcome->message ? " " : "", outcome->message);
		if (outcome->new_size > outcome->least_size && !outcome->use_file)
			out_text(out, " An edit by hand can save more: see -k.");
		if (!outcome->is_compiler_checked)
			out_text(out, " No compiler checked all its uses.");
		return;
	}
	out_format(out, "%s%s",
		   outcome->state == DWARVES_PATCH_UNCHANGED ? "" : "no patch: ", outcome->message);
	if (outcome->state == DWARVES_PATCH_NO_SOURCE && !run->options->patching.source_directory)
		out_text(out, "; --source_dir names another tree");
}

static void tell(const struct run *run, const struct dwarves_patch_outcome *outcome, struct tally *tally)
{
	const struct dwarves_position *position = dwarves_type_position(dwarves_type_strip(outcome->type));
	bool by_name = run->options->selection.by_name;
	bool is_declined =
		outcome->state != DWARVES_PATCH_EDITED && outcome->state != DWARVES_PATCH_UNCHANGED;
	struct out line = { 0 };

	if (!by_name &&
	    (outcome->state == DWARVES_PATCH_UNCHANGED || outcome->state == DWARVES_PATCH_NO_ADVICE)) {
		tally->without_advice += is_declined;
		return;
	}
	if (position && position->file) {
		out_name(&line, position->file);
		out_format(&line, ":%" PRIu64 ": ", position->line);
	}
	out_name(&line, *outcome->name ? outcome->name : "an unnamed struct");
	out_text(&line, ": ");
	describe(run, outcome, &line);
	((is_declined && by_name) || outcome->state == DWARVES_PATCH_CONFLICT ? complain : remark)(
		"%s", require_text(&line));
	exit_on(out_finish(&line));
	tally->edited += outcome->state == DWARVES_PATCH_EDITED;
	tally->declined += is_declined;
}

static void tell_all(const struct run *run, const struct dwarves_patch *patch)
{
	struct tally tally = { 0 };

	for (size_t i = 0; i < dwarves_patch_outcome_count(patch); i++)
		tell(run, dwarves_patch_outcome(patch, i), &tally);
	for (size_t i = 0; dwarves_patch_remark(patch, i); i++)
		remark("%s", dwarves_patch_remark(patch, i));
	if (tally.without_advice)
		remark("structs whose layout allows no advice: %zu; -k with a name tells why",
		       tally.without_advice);
	if (tally.edited)
		remark("%zu patched, %zu declined. Apply with `patch -p1` in %s. Code that is no part of "
		       "this build was not seen: "
		       "--public_headers and --frozen keep what it relies on.",
		       tally.edited, tally.declined, dwarves_patch_root(patch));
	else if (!tally.declined && !run->options->selection.by_name && !complaint(0))
		remark("no struct can shrink");
}

static void print_patch(struct run *run)
{
	const struct patch_options *options = &run->options->patching;
	struct dwarves_frozen *frozen = patch_frozen_types(options, run->model);
	struct dwarves_patch *patch;
	struct progress progress;
	struct dwarves_patch_opts opts = {
		.size = sizeof(opts),
		.source_directory = options->source_directory,
		.compile_commands = options->compile_commands,
		.libclang = options->libclang,
		.frozen = frozen,
		.progress = progress_start(&progress) ? show_progress : NULL,
		.context = &progress,
		.jobs = run->options->inputs.load.jobs,
	};

	progress.activity = "checking the sources";
	exit_on(dwarves_patch_new(run->model, &opts, &patch));
	add_types(run, patch);

	struct dwarves_error *error = dwarves_patch_make(patch);

	progress_end(&progress);
	exit_on(error);
	out_text(&run->report.out, dwarves_patch_diff(patch));
	report_flush(&run->report);
	tell_all(run, patch);
	dwarves_patch_free(patch);
	dwarves_frozen_free(frozen);
}

static const struct report_kind patch_report = {
	.key = 'k', .parts = DWARVES_PATCH_NEEDS, .name = "patch", .prepare = print_patch
};

static const struct argp_option options[] = {
	{ "patch", KEY_PATCH, NULL, 0,
	  "The advice of -k as a diff of the source, where its uses allow that" },
	{ "source_dir", KEY_SOURCE_DIR, "DIR", 0, "With --patch, the top of the source tree" },
	{ "compile_commands", KEY_COMPILE_COMMANDS, "FILE", 0,
	  "With --patch, the build's compile_commands.json" },
	{ "libclang", KEY_LIBCLANG, "FILE", 0, "With --patch, the libclang that checks the uses, or 'none'" },
	{ "public_headers", KEY_PUBLIC_HEADERS, "LIST", 0,
	  "Keep the types of these files, such as 'include/*.h', out of --patch and --top" },
	{ "frozen", KEY_FROZEN, "LIST", 0,
	  "Likewise these types: names separated by commas, or file://PATH" },
	{ 0 },
};

static void finish(struct options *parsed, struct argp_state *state)
{
	if (parsed->patching.source_directory && !parsed->patch)
		argp_error(state, "--source_dir goes with --patch");
	if (!parsed->patch)
		return;
	if (parsed->print.flags & DWARVES_PRINT_JSON)
		argp_error(state, "--patch prints a diff, not JSON");
	if (parsed->report && parsed->report->key == 'k')
		parsed->report = NULL;
	report_select(state, &patch_report, NULL);
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct options *parsed = state->input;

	switch (key) {
	case KEY_PATCH:
		parsed->patch = true;
		return 0;
	case KEY_SOURCE_DIR:
		parsed->patching.source_directory = argument;
		return 0;
	case KEY_COMPILE_COMMANDS:
		parsed->patching.compile_commands = argument;
		return 0;
	case KEY_LIBCLANG:
		parsed->patching.libclang = strcmp(argument, "none") == 0 ? "" : argument;
		return 0;
	case KEY_PUBLIC_HEADERS:
		names_add(&parsed->patching.public_headers, argument);
		return 0;
	case KEY_FROZEN:
		names_add(&parsed->patching.frozen, argument);
		return 0;
	case ARGP_KEY_END:
		finish(parsed, state);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp patch_argp = { .options = options, .parser = parse };
