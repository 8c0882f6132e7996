/* Making plans. */
#pragma once

#include "reorganize/candidate.h"

/* See dwarves_reorganize(). */
struct dwarves_error *reorganize(const struct dwarves_type *type, const struct dwarves_reorganize_opts *opts,
				 struct dwarves_plan **out);

/*
 * The plan with the fewest moves that reaches @order, which has the index of each data member once. The
 * result may be larger than @type. If @order breaks a constraint of @opts, the plan has a conflict.
 */
struct dwarves_error *reorganize_to_order(const struct dwarves_type *type,
					  const struct dwarves_reorganize_opts *opts, const uint32_t *order,
					  struct dwarves_plan **out);

/* Give @plan the steps to the arrangement of @given, and its result; or a conflict, if @opts forbid it. */
struct dwarves_error *plan_take_arrangement(struct plan *plan, const struct dwarves_reorganize_opts *opts,
					    struct candidate *given);
