#include "budget/budget.h"

#include <inttypes.h>

void out_excess(struct out *out, const struct limit *limit, uint64_t actual)
{
	out_format(out, "%s %" PRIu64 ", %s %" PRIu64, limit_word(limit->kind), actual,
		   limit->is_exact ? "not" : "over the limit of", limit->number);
}

bool budget_has_totals(const struct dwarves_budget *budget)
{
	for (size_t i = 0; i < budget->rules.count; i++)
		if (budget->rules.items[i].subject != SUBJECT_TYPE)
			return true;
	return false;
}

void budget_free(struct dwarves_budget *budget)
{
	if (!budget)
		return;
	for (size_t i = 0; i < budget->rules.count; i++) {
		struct budget_rule *rule = &budget->rules.items[i];

		for (size_t j = 0; j < rule->limits.count; j++)
			names_free(&rule->limits.items[j].members);
		vector_free(&rule->limits);
		names_free(&rule->patterns);
		names_free(&rule->exceptions);
	}
	vector_free(&budget->rules);
	vector_free(&budget->mistakes);
	arena_free(&budget->strings);
	free(budget->text);
	free(budget);
}
