/*
 * Orders for the cache: members that are used together share cachelines, and those that different threads
 * fight over do not. The caller says which those are, mostly from a profile.
 *
 *	struct dwarves_span spans[] = { { head, 0, 8 }, { tail, 0, 8 } };
 *	struct dwarves_goal apart = { .kind = DWARVES_GOAL_APART, .spans = spans, .count = 2 };
 *	struct dwarves_locality_opts opts = { .size = sizeof(opts), .goals = &apart, .goal_count = 1 };
 *
 *	dwarves_reorganize_for_cache(ring, &opts, &plan);
 */
#ifndef DWARVES_LOCALITY_H
#define DWARVES_LOCALITY_H

#include "dwarves.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Some bytes of a member or base. Those past its end are ignored. This struct does not grow. */
struct dwarves_span {
	const struct dwarves_member *member; /**< of the struct that is reorganized */
	uint64_t offset, size;		     /**< in the member */
};

/** More may be added. */
enum dwarves_goal_kind {
	DWARVES_GOAL_NEAR,	/**< the spans take as few cachelines as they can */
	DWARVES_GOAL_UNSPLIT,	/**< they never take more than they do now */
	DWARVES_GOAL_APART,	/**< there are two, and they share no cacheline wherever an object lies */
	DWARVES_GOAL_NO_CLOSER, /**< there are two, and they are no more likely to share one than now */
	DWARVES_GOAL_OWN_LINES, /**< there are none: an object shares no cacheline with anything else */
};

/** This struct does not grow. */
struct dwarves_goal {
	enum dwarves_goal_kind kind;
	uint32_t weight; /**< of DWARVES_GOAL_NEAR, against the others of that kind */
	const struct dwarves_span *spans;
	size_t count;
};

enum dwarves_locality_flag {
	DWARVES_LOCALITY_NO_GROWTH = 1 << 0, /**< neither the size nor the alignment may rise */
};

struct dwarves_locality_opts {
	size_t size;
	const struct dwarves_goal *goals;
	size_t goal_count;
	/** The constraints and the size of a cacheline; may be NULL. Bit-fields keep their types. */
	const struct dwarves_reorganize_opts *reorganize;
	/** A power of two that the address of each object is known to be a multiple of; 0 for the type's. */
	uint64_t object_alignment;
	/** If objects come from an allocator that ignores their alignment, the one that it gives; else 0. */
	uint64_t allocator_alignment;
	uint64_t flags; /**< enum dwarves_locality_flag */
};

/**
 * Find a small edit of @type that serves the goals. Only DWARVES_GOAL_APART and DWARVES_GOAL_OWN_LINES can
 * make it align members, or the struct, to a cacheline, and so make the struct larger. The search is bounded
 * by a count of steps, and proves nothing. The plan is used and freed like that of dwarves_reorganize().
 */
DWARVES_API struct dwarves_error *dwarves_reorganize_for_cache(const struct dwarves_type *type,
							       const struct dwarves_locality_opts *opts,
							       struct dwarves_plan **out);

/**
 * The members of the original type that the plan aligns to a cacheline; NULL past the last. If there is none
 * and the result is aligned more strictly all the same, the struct as a whole is.
 */
DWARVES_API const struct dwarves_member *dwarves_plan_aligned_member(const struct dwarves_plan *plan,
								     size_t index);

/** What the member at @index of the original type becomes in the result of any plan; NULL past the last. */
DWARVES_API const struct dwarves_member *dwarves_plan_new_member(const struct dwarves_plan *plan,
								 size_t index);

/**
 * Of spans that belong together, the cachelines that they take. Otherwise the chance that the two spans, or
 * two objects, share one. Each is the mean over the places where an object may lie.
 */
struct dwarves_goal_outcome {
	double before, after;
};

/** One for each goal, in their order; NULL past the last, and if the plan has a refusal. */
DWARVES_API const struct dwarves_goal_outcome *dwarves_plan_goal_outcome(const struct dwarves_plan *plan,
									 size_t index);

#ifdef __cplusplus
}
#endif

#endif
