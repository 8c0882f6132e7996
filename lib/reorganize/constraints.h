/* The caller's constraints and the author's fences, as rules for the search. */
#pragma once

#include "reorganize/candidate.h"
#include "reorganize/search/rules.h"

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

/*
 * For another search: the rules that @opts make for @candidate, and an order of their shapes that keeps them,
 * which is the present one if that does. The plan owns these. If there is none, it gets a refusal.
 */
struct dwarves_error *constraints_start(struct plan *plan, const struct dwarves_reorganize_opts *opts,
					const struct candidate *candidate, const struct rules **rules,
					uint32_t **order, bool **moved);

/* A fence of the author's that a member crosses in @arrangement, or NULL. */
const struct member *constraints_crossed_fence(const struct arrangement *arrangement,
					       uint64_t cacheline_size);
