/* Holding a model to a budget. */
#pragma once

#include "budget/budget.h"

struct dwarves_verdict {
	VECTOR(struct dwarves_violation) violations;
	size_t type_count;
	struct arena strings;
};

/* @opts has its types and its cacheline size, defaults or not. */
struct dwarves_error *budget_check(const struct dwarves_budget *budget, const struct dwarves_model *model,
				   const struct dwarves_budget_opts *opts, struct dwarves_verdict **out);

void verdict_free(struct dwarves_verdict *verdict);
