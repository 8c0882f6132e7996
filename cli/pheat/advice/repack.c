/* pheat repack. */
#include "base/replacement.h"
#include "budget.h"
#include "dwarves_query.h"
#include "names.h"
#include "page.h"
#include "patching.h"
#include "pheat/subcommands.h"

enum {
	KEY_WRITE_BUDGET = 0x340,
	KEY_BUDGET_OUTPUT,
	KEY_PIN,
	KEY_KEEP_CACHELINES,
	KEY_NO_GROWTH,
};

struct run {
	struct analysis analysis;
	struct patching patching;
	struct repack_opts opts;
	name_list pins;
	bool writes_budget;
	const char *budget_path; /* NULL for standard output */
	repack_vector repacks;
};

static void check_options(const struct run *run, struct argp_state *state)
{
	if (run->analysis.html_path && (run->patching.options.is_wanted || run->writes_budget))
		usage_error(state, "--html goes with neither --patch nor a budget");
	if (run->patching.options.is_wanted && run->writes_budget && !run->budget_path &&
	    !run->analysis.input.is_json)
		usage_error(state, "with --patch, the budget needs a file: --budget_output=FILE");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct run *run = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &run->analysis;
		state->child_inputs[1] = &run->patching;
		return 0;
	case KEY_WRITE_BUDGET:
		run->writes_budget = true;
		return 0;
	case KEY_BUDGET_OUTPUT:
		run->writes_budget = true;
		run->budget_path = budget_file_check(state, argument);
		return 0;
	case KEY_PIN:
		names_add(&run->pins, argument);
		return 0;
	case KEY_KEEP_CACHELINES:
		run->opts.keeps_cachelines = true;
		return 0;
	case KEY_NO_GROWTH:
		run->opts.forbids_growth = true;
		return 0;
	case ARGP_KEY_END:
		check_options(run, state);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options =
		(const struct argp_option[]){
			{ "write_budget", KEY_WRITE_BUDGET, NULL, 0,
			  "Print the limits that keep the result so, for pahole --check" },
			{ "budget_output", KEY_BUDGET_OUTPUT, "FILE", 0, "Write those limits to FILE" },
			{ "pin", KEY_PIN, "LIST", 0, "Keep these members at their offsets" },
			{ "keep_cachelines", KEY_KEEP_CACHELINES, NULL, 0,
			  "Let no member cross a cacheline-aligned one, or a marker of no size" },
			{ "no_growth", KEY_NO_GROWTH, NULL, 0, "Raise neither the size nor the alignment" },
			{ 0 },
		},
	.parser = parse_option,
	.args_doc = "[TYPE]",
	.doc = "Find an order of TYPE's members that keeps hot ones together and falsely shared ones apart. "
	       "Without TYPE, do so for every struct that would gain.",
	.children =
		(const struct argp_child[]){ { .argp = &analysis_argp }, { .argp = &patching_argp }, { 0 } },
};

static void check_pins(const struct run *run, const usage_vector *usages)
{
	for (size_t i = 0; i < run->pins.count && usages->count; i++) {
		bool is_found = false;

		for (size_t j = 0; j < usages->count && !is_found; j++) {
			struct dwarves_path *path = NULL;

			dwarves_error_free(dwarves_type_member_by_path(usages->items[j]->type,
								       run->pins.items[i], &path));
			is_found = path;
			dwarves_path_free(path);
		}
		if (!is_found)
			give_up(error_with_code(DWARVES_ERROR_NOT_FOUND,
						"--pin: no selected type has a member '%s'",
						run->pins.items[i]));
	}
}

/* A plan counts on the layouts of all that its struct holds, so of a holder and its part only one can change.
 */
static const struct usage *advised_relative(const struct run *run, const struct usage *usage)
{
	for (size_t i = 0; i < run->repacks.count; i++) {
		const struct repack *other = &run->repacks.items[i];

		if (other->outcome == REPACK_ADVISED &&
		    (usage_holds(other->usage, usage) || usage_holds(usage, other->usage)))
			return other->usage;
	}
	return NULL;
}

static void consider(struct run *run, const struct usage *usage)
{
	bool is_asked = run->analysis.type_name;

	if (!is_asked && !repack_is_worth_trying(usage, run->analysis.advice->usages.samples))
		return;

	struct repack repack = plan_make(&run->analysis, usage, &run->opts);
	bool is_worth_telling = is_asked || repack_is_worth_telling(&repack);
	const struct usage *relative = advised_relative(run, usage);

	if (is_worth_telling && relative && repack.outcome == REPACK_ADVISED)
		remark("%s would gain too, but depends on %s: record again once that has changed",
		       usage->qualified_name, relative->qualified_name);
	if (is_worth_telling && !relative)
		require_memory(vector_push(&run->repacks, repack));
	else
		plan_free(&repack);
}

/* False sharing costs most, so the structs that can end some come first. */
static void make_plans(struct run *run)
{
	usage_vector usages = analysis_usages(&run->analysis);

	check_pins(run, &usages);
	for (size_t i = 0; i < usages.count; i++)
		if (usage_wishes_to_part(usages.items[i]))
			consider(run, usages.items[i]);
	for (size_t i = 0; i < usages.count; i++)
		if (!usage_wishes_to_part(usages.items[i]))
			consider(run, usages.items[i]);
	vector_free(&usages);
}

/* With a patch, what its edits make of the struct, where there are any. */
static const struct repack *result_at(const struct run *run, size_t index)
{
	bool is_edited = run->patching.options.is_wanted && run->patching.results[index].plan;

	return is_edited ? &run->patching.results[index] : &run->repacks.items[index];
}

static void gather_budget(const struct run *run, struct out *out)
{
	budget_print_header(out, &run->analysis);
	for (size_t i = 0; i < run->repacks.count; i++) {
		struct repack repack = *result_at(run, i);

		if (run->patching.options.is_wanted && !run->patching.results[i].plan)
			repack.outcome = REPACK_REFUSED;
		if (repack.outcome == REPACK_ADVISED || run->analysis.type_name)
			budget_print_rule(out, &run->analysis, &repack);
	}
}

static void json_patch_outcome(struct out *out, const struct dwarves_patch_outcome *outcome)
{
	json_boolean(out, "patched", outcome && outcome->state == DWARVES_PATCH_EDITED);
	json_string(out, "patch_message", outcome && *outcome->message ? outcome->message : NULL);
}

static void print_plans(const struct run *run, struct report *report)
{
	for (size_t i = 0; i < run->repacks.count; i++) {
		report_item(report);
		if (!report->is_json) {
			out_text(&report->out, i ? "\n" : "");
			plan_print(&report->out, &run->analysis, result_at(run, i));
			continue;
		}
		json_open_object(&report->out, NULL);
		plan_json(&report->out, &run->analysis, result_at(run, i), false);
		if (run->patching.options.is_wanted)
			json_patch_outcome(&report->out, run->patching.outcomes[i]);
		json_close_object(&report->out);
	}
}

static void print_report(struct run *run)
{
	const char *diff = run->patching.patch ? dwarves_patch_diff(run->patching.patch) : "";
	struct out budget = { 0 };
	struct report report;

	if (run->writes_budget)
		gather_budget(run, &budget);

	const char *limits = require_text(&budget);

	if (run->budget_path && !complaint(0))
		exit_on(error_in_file(
			replacement_save(run->budget_path,
					 (struct span){ (const uint8_t *)limits, budget.length }),
			run->budget_path));
	analysis_start_report(&run->analysis, &report, "repack");
	if (report.is_json) {
		json_string(&report.out, "patch", run->patching.options.is_wanted ? diff : NULL);
		json_string(&report.out, "budget", run->writes_budget ? limits : NULL);
		print_plans(run, &report);
	} else if (run->patching.options.is_wanted) {
		out_text(&report.out, diff);
	} else if (run->writes_budget && !run->budget_path) {
		out_text(&report.out, limits);
	} else {
		print_plans(run, &report);
	}
	report_flush(&report);
	if (run->patching.options.is_wanted)
		patching_tell(&run->patching, &run->analysis, &run->repacks);
	if (!run->repacks.count && !run->analysis.type_name)
		remark("no struct was found that would gain from another order");
	analysis_tell_of_sharing(&run->analysis);
	analysis_tell_problems(&run->analysis);
	report_end(&report);
	out_discard(&budget);
}

int pheat_repack(int argc, char **argv)
{
	struct run run = { 0 };

	subcommand_start(&argp, argc, argv, &run);
	analysis_run(&run.analysis);
	run.opts.line_size = run.analysis.line_size;
	run.opts.pins = (const char *const *)run.pins.items;
	run.opts.pin_count = run.pins.count;
	if (run.analysis.html_path) {
		page_write(&run.analysis, &run.opts);
	} else {
		make_plans(&run);
		if (run.patching.options.is_wanted)
			patching_run(&run.patching, &run.analysis, &run.repacks, &run.opts);
		print_report(&run);
	}
	for (size_t i = 0; i < run.repacks.count; i++)
		plan_free(&run.repacks.items[i]);
	vector_free(&run.repacks);
	patching_free(&run.patching);
	names_free(&run.pins);
	analysis_end(&run.analysis);
	return command_status();
}
