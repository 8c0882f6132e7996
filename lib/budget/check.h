/* Holding a model to a budget. */
#pragma once

#include "budget/verdict.h"

/* @opts has its types and its cacheline size, defaults or not. */
struct dwarves_error *budget_check(const struct dwarves_budget *budget, const struct dwarves_model *model,
				   const struct dwarves_budget_opts *opts, struct dwarves_verdict **out);
