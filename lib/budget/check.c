/* Functions here that return bool give false when memory runs out. */
#include "budget/check.h"

#include "budget/check_totals.h"
#include "budget/judge.h"
#include "budget/match.h"
#include "model/names.h"

struct checker {
	struct dwarves_verdict *verdict;
	struct matcher matcher;
	struct judge judge;
	matched_types types; /* of the present pattern */
	struct map checked;  /* the bodies that any rule has been applied to */
	/* For each body that the present rule has met, the list that named it: its patterns or exceptions. */
	struct map settled;
};

/* That of the body, or else of the typedef that names it; NULL if neither is known. */
static const struct dwarves_position *position_of(const struct dwarves_type *type)
{
	const struct listing *listings[] = { budget_body(type)->listing, type->listing };

	for (size_t i = 0; i < ARRAY_SIZE(listings); i++)
		if (listings[i] && listings[i]->position.file && listings[i]->position.line)
			return &listings[i]->position;
	return NULL;
}

static bool add_broken(struct checker *checker, const struct dwarves_type *type,
		       struct dwarves_violation violation)
{
	const struct dwarves_position *position = position_of(type);
	struct dwarves_verdict *verdict = checker->verdict;
	struct judge *judge = &checker->judge;

	violation.name = qualified_name_in(&verdict->strings, type);
	violation.type = type;
	violation.file = position ? position->file : NULL;
	violation.line = position ? position->line : 0;
	violation.has_actual = judge->has_actual;
	violation.actual = judge->has_actual ? judge->actual : 0;
	out_quoted_name(&verdict->message, violation.name ?: "");
	out_format(&verdict->message, " %s", out_peek(&judge->why));
	return !judge->why.failure && verdict_add(verdict, violation);
}

static void out_hint(struct out *out, const struct dwarves_model *model, const char *name)
{
	const char *near;

	if (names_find(model, name, NULL)) {
		out_text(out, ": it is only declared, so add a file that defines it");
	} else if (names_suggest(model, name, &near, 1)) {
		out_text(out, "; did you mean ");
		out_quoted_name(out, near);
		out_char(out, '?');
	}
}

static bool add_unmatched(struct checker *checker, const struct budget_rule *rule, const char *pattern)
{
	verdict_explain_unmatched(checker->verdict, rule, pattern, checker->types.count);
	if (!checker->types.count && !pattern_is_glob(pattern))
		out_hint(&checker->verdict->message, checker->matcher.model, pattern);
	return verdict_add_unmatched(checker->verdict, rule, pattern);
}

static bool check_type(struct checker *checker, const struct budget_rule *rule,
		       const struct dwarves_type *type)
{
	const struct dwarves_type *body = budget_body(type);

	for (size_t i = 0; i < rule->limits.count; i++)
		if (!limit_holds(&checker->judge, &rule->limits.items[i], body) &&
		    !add_broken(checker, type, violation_of(rule, &rule->limits.items[i])))
			return false;
	return map_put(&checker->checked, (uintptr_t)body, body) &&
	       map_put(&checker->settled, (uintptr_t)body, &rule->patterns);
}

static bool check_pattern(struct checker *checker, const struct budget_rule *rule, const char *pattern)
{
	const matched_types *types = &checker->types;
	size_t excepted = 0;

	if (!pattern_match(&checker->matcher, pattern, &checker->types))
		return false;
	for (size_t i = 0; i < types->count; i++) {
		const name_list *named_by =
			map_get(&checker->settled, (uintptr_t)budget_body(types->items[i]));

		excepted += named_by == &rule->exceptions;
		if (!named_by && !check_type(checker, rule, types->items[i]))
			return false;
	}
	return excepted < types->count || rule->is_optional || add_unmatched(checker, rule, pattern);
}

static bool settle_exception(struct checker *checker, const struct budget_rule *rule, const char *pattern)
{
	if (!pattern_match(&checker->matcher, pattern, &checker->types))
		return false;
	for (size_t i = 0; i < checker->types.count; i++)
		if (!map_put(&checker->settled, (uintptr_t)budget_body(checker->types.items[i]),
			     &rule->exceptions))
			return false;
	return true;
}

static bool check_rule(struct checker *checker, const struct budget_rule *rule)
{
	bool has_memory = true;

	for (size_t i = 0; has_memory && i < rule->exceptions.count; i++)
		has_memory = settle_exception(checker, rule, rule->exceptions.items[i]);
	for (size_t i = 0; has_memory && i < rule->patterns.count; i++)
		has_memory = check_pattern(checker, rule, rule->patterns.items[i]);
	map_free(&checker->settled);
	return has_memory;
}

static struct dwarves_error *check_rules(struct checker *checker, const struct dwarves_budget *budget)
{
	struct totals_checker totals = { 0 };
	struct dwarves_error *error = NULL;

	if (budget_has_totals(budget))
		error = totals_checker_start(&totals, checker->matcher.model, checker->verdict);
	for (size_t i = 0; !error && i < budget->rules.count; i++) {
		const struct budget_rule *rule = &budget->rules.items[i];

		if (!(rule->subject == SUBJECT_TYPE ? check_rule(checker, rule)
						    : totals_check_rule(&totals, rule)))
			error = error_no_memory();
	}
	checker->verdict->type_count = checker->checked.count;
	totals_checker_free(&totals);
	return error;
}

struct dwarves_error *budget_check(const struct dwarves_budget *budget, const struct dwarves_model *model,
				   const struct dwarves_budget_opts *opts, struct dwarves_verdict **out)
{
	if (budget->mistakes.count)
		return error_in_file(error_new("line %zu: %s", budget->mistakes.items[0].line,
					       budget->mistakes.items[0].message),
				     budget->name);

	struct checker checker = {
		.verdict = calloc(1, sizeof(*checker.verdict)),
		.matcher = { .model = model, .candidates = opts->types, .candidate_count = opts->type_count },
		.judge = { .cacheline_size = budget->cacheline_size ?: opts->cacheline_size },
	};
	struct dwarves_error *error = checker.verdict ? check_rules(&checker, budget) : error_no_memory();

	if (error)
		verdict_free(checker.verdict);
	else
		*out = checker.verdict;
	matcher_free(&checker.matcher);
	judge_free(&checker.judge);
	vector_free(&checker.types);
	map_free(&checker.checked);
	return error;
}
