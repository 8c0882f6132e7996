/* The caller's constraints and the author's fences, as rules for the search. */
#pragma once

#include "reorganize/candidate.h"

static inline bool constraints_apply(const struct dwarves_reorganize_opts *opts)
{
	return opts->constraint_count || opts->keep_cachelines;
}

/*
 * Make @candidate, which has the best order of all, the best one that @opts allow. If there is none, the plan
 * gets a refusal that names the constraints at fault. *@is_forced tells that the present order breaks them.
 */
struct dwarves_error *constraints_impose(struct plan *plan, const struct dwarves_reorganize_opts *opts,
					 struct candidate *candidate, bool *is_forced);

/* Find the moves that reach the order of @candidate. If @opts do not allow it, the plan gets a conflict. */
struct dwarves_error *constraints_check(struct plan *plan, const struct dwarves_reorganize_opts *opts,
					struct candidate *candidate);

/* A fence of the author's that a member crosses in @arrangement, or NULL. */
const struct member *constraints_crossed_fence(const struct arrangement *arrangement,
					       uint64_t cacheline_size);
