/* --patch: the advice of -k as a diff of the user's source. What is said about it goes to standard error. */
#include <inttypes.h>

#include "command.h"
#include "pahole/reports.h"
#include "pahole/selection.h"

struct tally {
	size_t edited, declined, without_advice;
};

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
		patch_sum_up(patch, tally.edited, tally.declined);
	else if (!tally.declined && !run->options->selection.by_name && !complaint(0))
		remark("no struct can shrink");
}

static void print_patch(struct run *run)
{
	const struct patch_options *options = &run->options->patching;
	struct dwarves_frozen *frozen = patch_frozen_types(options, run->model);
	struct dwarves_patch *patch;
	struct progress progress;
	struct dwarves_patch_opts opts = patch_start(options, frozen, &progress);

	opts.jobs = run->options->inputs.load.jobs;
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

static void finish(struct options *parsed, struct argp_state *state)
{
	if (parsed->patching.source_directory && !parsed->patching.is_wanted)
		argp_error(state, "--source_dir goes with --patch");
	if (!parsed->patching.is_wanted)
		return;
	if (parsed->print.flags & DWARVES_PRINT_JSON)
		argp_error(state, "--patch prints a diff, not JSON");
	if (parsed->report && parsed->report->key == 'k')
		parsed->report = NULL;
	report_select(state, &patch_report, NULL);
}

static error_t parse(int key, char *argument __attribute__((unused)), struct argp_state *state)
{
	struct options *parsed = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &parsed->patching;
		return 0;
	case ARGP_KEY_END:
		finish(parsed, state);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp patch_argp = {
	.parser = parse,
	.children = (const struct argp_child[]){ { .argp = &patch_options_argp }, { 0 } },
};
