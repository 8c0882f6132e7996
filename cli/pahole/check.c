#include "pahole/check.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "command.h"
#include "dwarves_totals.h"
#include "pahole/reports.h"
#include "pahole/sarif.h"
#include "pahole/selection.h"

enum {
	KEY_CHECK = 0xb00,
	KEY_SARIF,
	KEY_WRITE_BUDGET,
};

static bool wants_sarif;
static bool writes_types = true, writes_totals;

/* It is read before the files are, since its cacheline size is part of the report's heading. */
static struct dwarves_budget *budget;

/* Review tools know a file by its path in the checkout, which is where CI runs. To be freed. */
static char *path_from_here(const char *path)
{
	char *real = realpath(path, NULL);

	require_memory(real || errno != ENOMEM);

	char *here = getcwd(NULL, 0);

	require_memory(here || errno != ENOMEM);

	const char *whole = real ? real : path;
	size_t length = here ? strlen(here) : 0;
	bool is_below = here && strncmp(whole, here, length) == 0 && whole[length] == '/';
	char *result = strdup(is_below ? whole + length + 1 : path);

	require_memory(result);
	free(real);
	free(here);
	return result;
}

static void out_heading(struct out *out, const char *file, uint64_t line, const char *level)
{
	out_name(out, file);
	out_format(out, ":%" PRIu64 ": %s: ", line, level);
}

static void print_text(struct out *out, const struct finding *finding)
{
	const struct dwarves_violation *violation = finding->violation;

	if (finding->file)
		out_heading(out, finding->file, violation->line, finding->level);
	else
		out_heading(out, finding->budget, violation->budget_line, finding->level);
	out_format(out, "%s\n", violation->message);
	if (!finding->file)
		return;
	out_heading(out, finding->budget, violation->budget_line, "note");
	out_text(out, "the budget says: ");
	out_printable(out, violation->budget_text);
	out_char(out, '\n');
}

static void print_json(struct out *out, const struct finding *finding)
{
	const struct dwarves_violation *violation = finding->violation;

	json_open_named(out, violation->name);
	json_string(out, "subject", violation->subject);
	json_string(out, "limit", violation->kind->word);
	json_string(out, "level", finding->level);
	json_string(out, "message", violation->message);
	json_number_or_null(out, "actual", violation->actual, violation->has_actual);
	json_number_or_null(out, "allowed", violation->allowed, violation->has_allowed);
	json_string(out, "file", finding->file);
	json_number_or_null(out, "line", violation->line, finding->file);
	json_string(out, "budget", finding->budget);
	json_number(out, "budget_line", violation->budget_line);
	json_close_object(out);
}

/* Returns whether it counts as an error. */
static bool print_violation(struct run *run, const struct dwarves_violation *violation,
			    const char *budget_path)
{
	bool is_unmatched = strcmp(violation->kind->word, DWARVES_LIMIT_UNMATCHED) == 0;
	bool is_excused = is_unmatched && run->options->selection.skip_missing;

	/* A type may be missing only because its file could not be read, and that has been said. */
	if (is_unmatched && dwarves_model_problem(run->model, 0))
		return false;

	char *file = violation->file ? path_from_here(violation->file) : NULL;
	const struct finding finding = {
		.violation = violation,
		.level = is_excused ? "warning" : "error",
		.file = file,
		.budget = budget_path,
	};

	report_item(&run->report);
	if (wants_sarif)
		sarif_result(&run->report.out, &finding);
	else if (run->report.is_json)
		print_json(&run->report.out, &finding);
	else
		print_text(&run->report.out, &finding);
	free(file);
	return !is_excused;
}

static void print_verdict(struct run *run, const struct dwarves_verdict *verdict)
{
	char *budget_path = path_from_here(run->options->report_argument);
	struct out *out = &run->report.out;
	size_t types = dwarves_verdict_type_count(verdict), totals = dwarves_verdict_total_count(verdict);
	size_t errors = 0;

	for (size_t i = 0; dwarves_verdict_remark(verdict, i); i++)
		remark("%s", dwarves_verdict_remark(verdict, i));
	for (size_t i = 0; i < dwarves_verdict_violation_count(verdict); i++)
		errors += print_violation(run, dwarves_verdict_violation(verdict, i), budget_path);
	free(budget_path);
	if (errors)
		trip_gate();
	if (wants_sarif || run->report.is_json || complaint(0) ||
	    (run->options->print.flags & DWARVES_PRINT_QUIET))
		return;
	if (types || !totals)
		out_count(out, types, "type");
	out_text(out, types && totals ? " and " : "");
	if (totals)
		out_count(out, totals, "total");
	out_text(out, " checked, ");
	out_count(out, errors, "violation");
	out_char(out, '\n');
}

static struct dwarves_budget_opts opts_for(const struct run *run, const type_vector *selected)
{
	static const struct dwarves_type *const none[1];

	return (struct dwarves_budget_opts){
		.size = sizeof(struct dwarves_budget_opts),
		.types = selected->count ? selected->items : none,
		.type_count = selected->count,
		.cacheline_size = run->options->print.cacheline_size,
		.flags = (run->options->verbose ? DWARVES_BUDGET_OFFSETS : 0) |
			 (writes_totals ? DWARVES_BUDGET_TOTALS : 0),
	};
}

static void run_check(struct run *run)
{
	type_vector selected = selection_apply(&run->options->selection, run->model);
	const struct dwarves_budget_opts opts = opts_for(run, &selected);
	struct dwarves_verdict *verdict = NULL;

	if (!dwarves_budget_mistake_count(budget))
		exit_on(dwarves_budget_check(budget, run->model, &opts, &verdict));
	if (wants_sarif)
		sarif_start(&run->report.out);
	if (verdict)
		print_verdict(run, verdict);
	if (wants_sarif)
		sarif_end(&run->report.out);
	dwarves_verdict_free(verdict);
	dwarves_budget_free(budget);
	vector_free(&selected);
}

static void run_write(struct run *run)
{
	struct selection sorted = run->options->selection;
	char *text = NULL;

	/* The order of the link then makes no difference to the file. */
	sorted.sorted = true;

	type_vector selected = writes_types ? selection_apply(&sorted, run->model) : (type_vector){ 0 };
	const struct dwarves_budget_opts opts = opts_for(run, &selected);

	if (writes_types ? selected.count : !complaint(0))
		exit_on(dwarves_budget_write(run->model, &opts, &text));
	else if (!complaint(0))
		complain("no type was selected, so there is no budget to write");
	if (text)
		out_text(&run->report.out, text);
	free(text);
	vector_free(&selected);
}

/* What they load depends on the budget. */
static struct report_kind check_kind = { .key = KEY_CHECK, .name = "check", .prepare = run_check };
static struct report_kind write_kind = { .key = KEY_WRITE_BUDGET,
					 .name = "write_budget",
					 .prepare = run_write };

static void choose_what_to_write(struct argp_state *state, const char *list)
{
	name_list names = { 0 };

	require_memory(names_split(&names, list));
	writes_types = !names.count;
	writes_totals = false;
	for (size_t i = 0; i < names.count; i++) {
		if (strcmp(names.items[i], "types") == 0)
			writes_types = true;
		else if (strcmp(names.items[i], "totals") == 0)
			writes_totals = true;
		else
			usage_error(state, "--write_budget takes types, totals or both, not '%s'",
				    names.items[i]);
	}
	write_kind.parts = writes_totals ? DWARVES_TOTALS_PARTS | DWARVES_LOAD_WITHOUT_DWARF : 0;
	names_free(&names);
}

static void read_budget(struct options *options)
{
	const struct dwarves_budget_mistake *mistake;

	exit_on(dwarves_budget_read(options->report_argument, &budget));
	check_kind.parts = dwarves_budget_needs(budget);
	for (size_t i = 0; (mistake = dwarves_budget_mistake(budget, i)); i++)
		complain("%s:%zu: %s", options->report_argument, mistake->line, mistake->message);
	if (!dwarves_budget_mistake_count(budget) && dwarves_budget_cacheline_size(budget))
		options->print.cacheline_size = dwarves_budget_cacheline_size(budget);
}

static void finish_options(struct argp_state *state, struct options *options)
{
	bool is_json = options->print.flags & DWARVES_PRINT_JSON;
	const name_list *names = &options->selection.names;

	if (wants_sarif && (options->report != &check_kind || is_json))
		argp_error(state, "--sarif needs --check, and cannot be combined with --json");
	if (options->report == &write_kind && is_json)
		argp_error(state, "a budget is plain text: leave out --json");
	if (options->report == &write_kind && options->report_argument)
		choose_what_to_write(state, options->report_argument);
	if (options->report == &write_kind && !writes_types &&
	    (options->verbose || !selection_takes_all(&options->selection)))
		remark("-V and the selection of types have no effect on totals: use "
		       "--write_budget=types,totals");
	if (options->report != &check_kind)
		return;
	/* Otherwise a program that was not built would pass for a type of the running kernel. */
	if (options->selection.by_name)
		usage_error(state, "--check takes files, and its types from the budget: '%s' is no file",
			    names->count ? names->items[0] : "");
	read_budget(options);
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;

	if (key == KEY_CHECK && options->report == &check_kind)
		argp_error(state, "--check takes one budget");
	else if (key == KEY_CHECK || key == KEY_WRITE_BUDGET)
		report_select(state, key == KEY_CHECK ? &check_kind : &write_kind, argument);
	else if (key == KEY_SARIF)
		wants_sarif = true;
	else if (key == ARGP_KEY_SUCCESS)
		finish_options(state, options);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

const struct argp check_argp = {
	(const struct argp_option[]){
		{ "check", KEY_CHECK, "BUDGET", 0,
		  "Hold them to the limits in the file BUDGET, or exit with 2" },
		{ "sarif", KEY_SARIF, NULL, 0, "With --check, print SARIF for code-review tools" },
		{ "write_budget", KEY_WRITE_BUDGET, "LIST", OPTION_ARG_OPTIONAL,
		  "Print a budget that they just meet; with -V, offsets too. LIST has types (the default), "
		  "totals or both" },
		{ 0 },
	},
	parse,
};
