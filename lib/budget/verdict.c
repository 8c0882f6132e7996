#include "budget/verdict.h"

struct dwarves_violation violation_of(const struct budget_rule *rule, const struct limit *limit)
{
	return (struct dwarves_violation){ .kind = &limit_syntax[limit->kind].kind,
					   .subject = subject_syntax[rule->subject].word,
					   .budget_text = limit->text,
					   .budget_line = limit->line,
					   .allowed = limit->number,
					   .has_allowed = limit_syntax[limit->kind].has_number };
}

bool verdict_add(struct dwarves_verdict *verdict, struct dwarves_violation violation)
{
	violation.message = out_keep(&verdict->message, &verdict->strings);
	verdict->message.length = 0;
	return violation.name && violation.message && vector_push(&verdict->violations, violation);
}

void verdict_explain_unmatched(struct dwarves_verdict *verdict, const struct budget_rule *rule,
			       const char *pattern, bool all_are_excepted)
{
	struct out *message = &verdict->message;

	out_format(message, all_are_excepted ? "every %s that matches " : "no %s matches ",
		   subject_syntax[rule->subject].word);
	out_quoted_name(message, pattern);
	out_text(message, all_are_excepted ? " is excepted" : "");
}

bool verdict_add_unmatched(struct dwarves_verdict *verdict, const struct budget_rule *rule,
			   const char *pattern)
{
	const struct limit implied = { .kind = LIMIT_UNMATCHED, .text = rule->text, .line = rule->line };
	struct dwarves_violation violation = violation_of(rule, &implied);

	violation.name = pattern;
	return verdict_add(verdict, violation);
}

void verdict_free(struct dwarves_verdict *verdict)
{
	if (!verdict)
		return;
	vector_free(&verdict->violations);
	vector_free(&verdict->remarks);
	arena_free(&verdict->strings);
	out_discard(&verdict->message);
	free(verdict);
}
