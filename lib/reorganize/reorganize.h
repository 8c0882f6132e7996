/* Making plans. */
#pragma once

#include "reorganize/plan.h"

/* See dwarves_reorganize(). */
struct dwarves_error *reorganize(const struct dwarves_type *type, const struct dwarves_reorganize_opts *opts,
				 struct dwarves_plan **out);
