/* Writing the limits that a build just meets, for its authors to start from. */
#pragma once

#include "dwarves_budget.h"

/* @opts has its types and its cacheline size, defaults or not. */
struct dwarves_error *budget_write(const struct dwarves_model *model, const struct dwarves_budget_opts *opts,
				   char **text);
