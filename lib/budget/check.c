/* Functions here that return bool give false when memory runs out. */
#include "budget/check.h"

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
	struct out message;
};

/* With the message that has been written. */
static bool add_violation(struct checker *checker, struct dwarves_violation violation)
{
	violation.message = out_keep(&checker->message, &checker->verdict->strings);
	checker->message.length = 0;
	return violation.name && violation.message && vector_push(&checker->verdict->violations, violation);
}

/* That of the body, or else of the typedef that names it; NULL if neither is known. */
static const struct dwarves_position *position_of(const struct dwarves_type *type)
{
	const struct listing *listings[] = { budget_body(type)->listing, type->listing };

	for (size_t i = 0; i < ARRAY_SIZE(listings); i++)
		if (listings[i] && listings[i]->position.file && listings[i]->position.line)
			return &listings[i]->position;
	return NULL;
}

static bool add_broken(struct checker *checker, const struct dwarves_type *type, const struct limit *limit)
{
	const struct dwarves_position *position = position_of(type);
	struct judge *judge = &checker->judge;
	struct dwarves_violation violation = {
		.kind = &limit_syntax[limit->kind].kind,
		.name = qualified_name_in(&checker->verdict->strings, type),
		.type = type,
		.file = position ? position->file : NULL,
		.line = position ? position->line : 0,
		.budget_text = limit->text,
		.budget_line = limit->line,
		.actual = judge->has_actual ? judge->actual : 0,
		.allowed = limit->number,
		.has_actual = judge->has_actual,
		.has_allowed = limit_syntax[limit->kind].has_number,
	};

	out_char(&checker->message, '\'');
	out_name(&checker->message, violation.name ?: "");
	out_format(&checker->message, "' %s", out_peek(&judge->why));
	return !judge->why.failure && add_violation(checker, violation);
}

static void explain_absence(struct out *out, const struct dwarves_model *model, const char *pattern)
{
	const char *near;

	out_text(out, "no type matches '");
	out_name(out, pattern);
	out_char(out, '\'');
	if (pattern_is_glob(pattern))
		return;
	if (names_find(model, pattern, NULL)) {
		out_text(out, ": it is only declared, so add a file that defines it");
	} else if (names_suggest(model, pattern, &near, 1)) {
		out_text(out, "; did you mean '");
		out_name(out, near);
		out_text(out, "'?");
	}
}

static bool add_unmatched(struct checker *checker, const struct budget_rule *rule, const char *pattern)
{
	if (checker->types.count) {
		out_text(&checker->message, "every type that matches '");
		out_name(&checker->message, pattern);
		out_text(&checker->message, "' is excepted");
	} else {
		explain_absence(&checker->message, checker->matcher.model, pattern);
	}
	return add_violation(checker, (struct dwarves_violation){ .kind = &limit_syntax[LIMIT_UNMATCHED].kind,
								  .name = pattern,
								  .budget_text = rule->text,
								  .budget_line = rule->line });
}

static bool check_type(struct checker *checker, const struct budget_rule *rule,
		       const struct dwarves_type *type)
{
	const struct dwarves_type *body = budget_body(type);

	for (size_t i = 0; i < rule->limits.count; i++)
		if (!limit_holds(&checker->judge, &rule->limits.items[i], body) &&
		    !add_broken(checker, type, &rule->limits.items[i]))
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
	bool has_memory = checker.verdict;

	for (size_t i = 0; has_memory && i < budget->rules.count; i++)
		has_memory = check_rule(&checker, &budget->rules.items[i]);
	if (has_memory) {
		checker.verdict->type_count = checker.checked.count;
		*out = checker.verdict;
	} else {
		verdict_free(checker.verdict);
	}
	matcher_free(&checker.matcher);
	judge_free(&checker.judge);
	vector_free(&checker.types);
	map_free(&checker.checked);
	out_discard(&checker.message);
	return has_memory ? NULL : error_no_memory();
}

void verdict_free(struct dwarves_verdict *verdict)
{
	if (!verdict)
		return;
	vector_free(&verdict->violations);
	arena_free(&verdict->strings);
	free(verdict);
}
