/* What a check finds. Those that return bool give false when memory runs out. */
#pragma once

#include "base/out.h"
#include "budget/budget.h"

struct dwarves_verdict {
	VECTOR(struct dwarves_violation) violations;
	VECTOR(const char *) remarks;
	size_t type_count, total_count;
	struct arena strings;
	struct out message; /* of the next violation */
};

/* A violation of @limit, with what the budget says of it filled in. */
struct dwarves_violation violation_of(const struct budget_rule *rule, const struct limit *limit);

/* Add @violation with the message that has been written. Its name is NULL if memory ran out for that. */
bool verdict_add(struct dwarves_verdict *verdict, struct dwarves_violation violation);

/* Write "no type matches 'x'", or that all which do are excepted. */
void verdict_explain_unmatched(struct dwarves_verdict *verdict, const struct budget_rule *rule,
			       const char *pattern, bool all_are_excepted);

/* Add that @pattern matches nothing, with the message that has been written. */
bool verdict_add_unmatched(struct dwarves_verdict *verdict, const struct budget_rule *rule,
			   const char *pattern);

/* Accepts NULL. */
void verdict_free(struct dwarves_verdict *verdict);
