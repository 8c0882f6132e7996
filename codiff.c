/* codiff: show what changed between two builds. */
#include <inttypes.h>

#include <elf.h>

#include "codiff/builds.h"
#include "codiff/findings.h"
#include "codiff/gates.h"
#include "codiff/options.h"
#include "codiff/page.h"
#include "codiff/totals.h"
#include "command.h"
#include "report.h"

/* All that is worked out. What was not asked for, or could not be read, is NULL or zero. */
struct comparison {
	struct dwarves_model *models[2];
	struct dwarves_model *byte_models[2]; /* for the totals, which need no debug info */
	struct dwarves_diff *diff;
	struct totals totals;
	unsigned tripped;
	bool hides_all; /* --public_headers matches nothing */
};

static bool asks_for_totals(const struct options *options)
{
	return options->shows_totals || (options->gates & GATE_SIZE);
}

static bool has_totals(const struct comparison *comparison)
{
	return comparison->totals.builds[0];
}

static bool has_public_type(const struct dwarves_diff_opts *opts, const struct dwarves_model *model)
{
	const struct dwarves_type *type;

	for (size_t i = 0; (type = dwarves_model_type(model, i)); i++) {
		const struct dwarves_position *position = dwarves_type_position(type);

		if (position && position->file && opts->is_public(opts->context, position->file))
			return true;
	}
	return false;
}

/* On i386 conventions such as stdcall are in use, and only clang records them. */
static bool may_hide_conventions(const struct dwarves_model *model)
{
	const struct dwarves_type *type = dwarves_model_type(model, 0);
	const struct dwarves_unit *unit;
	unsigned word_size;

	if (!type || dwarves_type_machine(type, &word_size) != EM_386)
		return false;
	for (size_t i = 0; (unit = dwarves_model_unit(model, i)); i++)
		if (unit->producer && strncmp(unit->producer, "GNU C", strlen("GNU C")) == 0)
			return true;
	return false;
}

static void compare(struct options *options, struct comparison *comparison)
{
	bool needs_diff = !options->shows_totals || options->diff.check_abi || (options->gates & ~GATE_SIZE);
	struct build builds[2];

	builds_find(options->paths, builds);
	if (needs_diff)
		builds_load(&options->inputs, builds, dwarves_diff_needs(&options->diff),
			    options->diff.check_abi, comparison->models);
	if (asks_for_totals(options) && command_status() == EXIT_SUCCESS)
		builds_load_bytes(&options->inputs, builds, comparison->byte_models);
	builds_free(builds);
	/* Whatever could not be read would pass for added or removed. */
	if (command_status() != EXIT_SUCCESS)
		return;
	if (needs_diff) {
		exit_on(dwarves_diff_models(comparison->models[0], comparison->models[1], &options->diff,
					    &comparison->diff));
		if (options->diff.check_abi && (may_hide_conventions(comparison->models[0]) ||
						may_hide_conventions(comparison->models[1])))
			remark("gcc does not record stdcall, or the convention of a callback, so those are "
			       "not checked");
		comparison->hides_all =
			options->diff.is_public && !has_public_type(&options->diff, comparison->models[0]);
		comparison->tripped =
			gates_tripped(comparison->diff) | (comparison->hides_all ? GATE_UNCHECKED : 0);
		comparison->tripped &= options->gates;
	}
	if (asks_for_totals(options))
		totals_compare(&comparison->totals, comparison->byte_models);
	if ((options->gates & GATE_SIZE) && totals_grew(&comparison->totals))
		comparison->tripped |= GATE_SIZE;
}

static bool is_shown(const struct options *options, const struct dwarves_change *change)
{
	if (options->shows_breaks)
		return change->flags & DWARVES_CHANGE_BREAKS_ABI;
	return !options->shows_unchecked && !options->shows_totals;
}

static void print_json(const struct options *options, const struct comparison *comparison)
{
	const struct dwarves_diff *diff = comparison->diff;
	struct report report;

	report_start(&report, true, "codiff", "changes");
	json_string(&report.out, "old", options->paths[0]);
	json_string(&report.out, "new", options->paths[1]);
	json_number(&report.out, "cacheline_size", options->print.cacheline_size);
	gates_json(&report.out, comparison->tripped);
	if (diff && dwarves_diff_uncounted_bytes(diff))
		json_signed(&report.out, "uncounted_bytes", dwarves_diff_uncounted_bytes(diff));
	if (has_totals(comparison))
		totals_json(&report.out, &comparison->totals);
	if (diff && options->diff.check_abi) {
		json_key(&report.out, "abi");
		report_flush(&report);
		exit_on(dwarves_diff_print_abi_json(diff, stdout));
	}
	for (size_t i = 0; diff && dwarves_diff_change(diff, i); i++) {
		if (!is_shown(options, dwarves_diff_change(diff, i)))
			continue;
		report_item(&report);
		exit_on(dwarves_change_print_json(dwarves_diff_change(diff, i), &options->print, stdout));
	}
	report_end(&report);
}

static void print_text(const struct options *options, const struct comparison *comparison)
{
	if (options->shows_breaks || options->shows_unchecked)
		findings_print(options, comparison->diff);
	else if (!options->shows_totals)
		exit_on(dwarves_diff_print(comparison->diff, &options->print, stdout));
	if (options->shows_totals)
		totals_print(&comparison->totals);
}

static void make_remarks(const struct options *options, const struct comparison *comparison)
{
	const struct dwarves_diff *diff = comparison->diff;

	if (comparison->hides_all)
		remark("--public_headers matches no file that defines a type, so nothing behind a pointer "
		       "was checked");
	if (options->diff.check_abi)
		findings_remark(options, diff);
	if (asks_for_totals(options))
		totals_remark_on_guesses(&comparison->totals, options->paths);
	else if (!options->diff.check_abi && dwarves_diff_uncounted_bytes(diff))
		remark("not counted: %+" PRId64
		       " bytes that no debug info describes, such as literals and padding; "
		       "--totals shows them",
		       dwarves_diff_uncounted_bytes(diff));
	gates_explain(diff, comparison->tripped & ~GATE_SIZE);
	if (comparison->tripped & GATE_SIZE)
		totals_explain(&comparison->totals);
}

int main(int argc, char **argv)
{
	struct options options;
	struct comparison comparison = { 0 };

	options_parse(&options, argc, argv);
	compare(&options, &comparison);

	bool is_compared = comparison.diff || has_totals(&comparison);

	if (options.is_json)
		print_json(&options, &comparison);
	else if (is_compared && options.page_path)
		write_page(&options, comparison.diff);
	else if (is_compared)
		print_text(&options, &comparison);
	if (is_compared)
		make_remarks(&options, &comparison);
	totals_free(&comparison.totals);
	dwarves_diff_free(comparison.diff);
	for (size_t side = 0; side < 2; side++) {
		dwarves_model_free(comparison.models[side]);
		dwarves_model_free(comparison.byte_models[side]);
	}
	options_free(&options);
	if (comparison.tripped)
		trip_gate();
	return command_status();
}
