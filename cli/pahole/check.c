#include "pahole/check.h"

#include <inttypes.h>
#include <unistd.h>

#include "command.h"
#include "pahole/check_limits.h"
#include "pahole/reports.h"
#include "pahole/selection.h"

enum {
	KEY_CHECK = 0xb00,
	KEY_SARIF,
	KEY_WRITE_BUDGET,
};

static bool wants_sarif;

struct check {
	struct run *run;
	struct budget budget;
	struct judge judge;
	type_vector candidates; /* for globs */
	uint64_t errors, warnings;
};

/* Review tools know a file by its path in the checkout, which is where CI runs. To be freed. */
static char *path_from_here(const char *path)
{
	char *real = realpath(path, NULL), *here = getcwd(NULL, 0);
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

static void print_text(struct out *out, const struct violation *violation, const struct limit *limit)
{
	out_heading(out, violation->file ? violation->file : violation->budget,
		    violation->file ? violation->line : violation->budget_line,
		    violation->is_warning ? "warning" : "error");
	out_format(out, "%s\n", violation->message);
	if (!violation->file)
		return;
	out_heading(out, violation->budget, violation->budget_line, "note");
	out_text(out, "the budget says: ");
	out_name(out, limit->text);
	out_char(out, '\n');
}

static void print_json(struct out *out, const struct violation *violation, const struct limit *limit,
		       const struct finding *finding)
{
	json_open_named(out, violation->type);
	json_string(out, "limit", violation->kind);
	json_string(out, "level", violation->is_warning ? "warning" : "error");
	json_string(out, "message", violation->message);
	json_number_or_null(out, "actual", finding->actual, finding->has_actual);
	json_number_or_null(out, "allowed", limit ? limit->number : 0,
			    limit && limit_syntax[limit->kind].has_number);
	json_string(out, "file", violation->file);
	json_number_or_null(out, "line", violation->line, violation->file);
	json_string(out, "budget", violation->budget);
	json_number(out, "budget_line", violation->budget_line);
	out_char(out, '}');
}

/* @limit is NULL for a pattern that matched nothing. */
static void report(struct check *check, struct violation violation, const struct limit *limit,
		   const struct finding *finding)
{
	struct report *report = &check->run->report;
	char *budget = path_from_here(check->budget.path);

	violation.budget = budget;
	report_item(report);
	if (wants_sarif)
		sarif_result(&report->out, &violation, !check->errors && !check->warnings);
	else if (report->is_json)
		print_json(&report->out, &violation, limit, finding);
	else
		print_text(&report->out, &violation, limit);
	check->warnings += violation.is_warning;
	check->errors += !violation.is_warning;
	free(budget);
}

static void report_broken(struct check *check, const struct dwarves_type *type, const struct limit *limit,
			  struct finding *finding)
{
	const struct dwarves_position *position = dwarves_type_position(type_body(type));

	if (!position || !position->file)
		position = dwarves_type_position(type);

	char *file = position && position->file && position->line ? path_from_here(position->file) : NULL;
	char *name = qualified_name(type);
	struct out message = { 0 };

	out_format(&message, "'%s' %s", name, out_peek(&finding->why));
	report(check,
	       (struct violation){ .kind = limit_syntax[limit->kind].word,
				   .type = name,
				   .message = out_peek(&message),
				   .file = file,
				   .line = file ? position->line : 0,
				   .budget_line = limit->line },
	       limit, finding);
	exit_on(out_finish(&message));
	free(name);
	free(file);
}

static void explain_absence(struct out *out, const struct dwarves_model *model, const char *pattern)
{
	const char *near;

	out_text(out, "no type matches '");
	out_name(out, pattern);
	out_char(out, '\'');
	if (pattern_is_glob(pattern))
		return;
	if (dwarves_model_find(model, pattern, NULL)) {
		out_text(out, ": it is only declared, so add a file that defines it");
	} else if (dwarves_model_suggest(model, pattern, &near, 1)) {
		out_text(out, "; did you mean '");
		out_name(out, near);
		out_text(out, "'?");
	}
}

static void report_unmatched(struct check *check, const struct rule *rule, const char *pattern,
			     bool all_are_excepted)
{
	struct out message = { 0 };

	if (all_are_excepted) {
		out_text(&message, "every type that matches '");
		out_name(&message, pattern);
		out_text(&message, "' is excepted");
	} else {
		explain_absence(&message, check->run->model, pattern);
	}
	report(check,
	       (struct violation){ .kind = UNMATCHED,
				   .type = pattern,
				   .message = out_peek(&message),
				   .budget_line = rule->line,
				   .is_warning = check->run->options->selection.skip_missing },
	       NULL, &(struct finding){ 0 });
	exit_on(out_finish(&message));
}

static void check_type(struct check *check, const struct rule *rule, const struct dwarves_type *type)
{
	set_count(check->run, type_body(type), 1);
	for (size_t i = 0; i < rule->limits.count; i++) {
		struct finding finding;

		if (!limit_holds(&check->judge, &rule->limits.items[i], type_body(type), &finding))
			report_broken(check, type, &rule->limits.items[i], &finding);
		exit_on(out_finish(&finding.why));
	}
}

/* @settled has, for each body, the list of names that has dealt with it. */
static void check_pattern(struct check *check, const struct rule *rule, const char *pattern,
			  struct map *settled)
{
	type_vector types = pattern_match(pattern, check->run->model, &check->candidates);
	size_t excepted = 0;

	for (size_t i = 0; i < types.count; i++) {
		uintptr_t body = (uintptr_t)type_body(types.items[i]);

		excepted += map_get(settled, body) == &rule->exceptions;
		if (map_get(settled, body))
			continue;
		require_memory(map_put(settled, body, &rule->patterns));
		check_type(check, rule, types.items[i]);
	}
	/* A type may be missing only because its file could not be read, and that has been said. */
	if (excepted == types.count && !rule->is_optional && !dwarves_model_problem(check->run->model, 0))
		report_unmatched(check, rule, pattern, excepted);
	vector_free(&types);
}

static void check_rule(struct check *check, const struct rule *rule)
{
	struct map settled = { 0 };

	for (size_t i = 0; i < rule->exceptions.count; i++) {
		type_vector types =
			pattern_match(rule->exceptions.items[i], check->run->model, &check->candidates);

		for (size_t j = 0; j < types.count; j++)
			require_memory(
				map_put(&settled, (uintptr_t)type_body(types.items[j]), &rule->exceptions));
		vector_free(&types);
	}
	for (size_t i = 0; i < rule->patterns.count; i++)
		check_pattern(check, rule, rule->patterns.items[i], &settled);
	map_free(&settled);
}

static void print_total(const struct check *check)
{
	struct out *out = &check->run->report.out;

	out_count(out, check->run->counts.count, "type");
	out_text(out, " checked, ");
	out_count(out, check->errors, "violation");
	out_char(out, '\n');
}

/* The budget is read before the files are, since its cacheline size is part of the report's heading. */
static struct budget early_budget;
static bool is_budget_sound;

static void run_check(struct run *run)
{
	struct check check = { run, early_budget, { run->options->print.cacheline_size } };

	check.candidates = selection_apply(&run->options->selection, run->model);
	if (wants_sarif)
		sarif_start(&run->report.out);
	for (size_t i = 0; is_budget_sound && i < check.budget.rules.count; i++)
		check_rule(&check, &check.budget.rules.items[i]);
	if (wants_sarif)
		sarif_end(&run->report.out);
	else if (!run->report.is_json && !complaint(0) && !(run->options->print.flags & DWARVES_PRINT_QUIET))
		print_total(&check);
	if (check.errors)
		trip_gate();
	vector_free(&check.candidates);
	judge_free(&check.judge);
	budget_free(&check.budget);
}

static const struct report_kind check_kind = { KEY_CHECK, DWARVES_LOAD_POSITIONS, "check", run_check };
static const struct report_kind write_kind = { KEY_WRITE_BUDGET, 0, "write_budget", budget_write };

static void finish_options(struct argp_state *state, struct options *options)
{
	bool is_json = options->print.flags & DWARVES_PRINT_JSON;
	const name_list *names = &options->selection.names;

	if (wants_sarif && (options->report != &check_kind || is_json))
		argp_error(state, "--sarif needs --check, and cannot be combined with --json");
	if (options->report == &write_kind && is_json)
		argp_error(state, "a budget is plain text: leave out --json");
	if (options->report != &check_kind)
		return;
	/* Otherwise a program that was not built would pass for a type of the running kernel. */
	if (options->selection.by_name)
		argp_error(state, "--check takes files, and its types from the budget: '%s' is no file",
			   names->count ? names->items[0] : "");
	is_budget_sound = budget_read(&early_budget, options->report_argument);
	if (is_budget_sound && early_budget.cacheline_size)
		options->print.cacheline_size = early_budget.cacheline_size;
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
		{ "write_budget", KEY_WRITE_BUDGET, NULL, 0,
		  "Print a budget that they just meet; with -V, offsets too" },
		{ 0 },
	},
	parse,
};
