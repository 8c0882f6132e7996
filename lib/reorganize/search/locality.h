/* The search for an order that suits the cache. Like the others, it knows shapes only. Lengths are in bits.
 */
#pragma once

#include "dwarves_locality.h"
#include "reorganize/search/rules.h"

/* The shape of a span that lies before all shapes, in a base. Its offset counts from the struct's start. */
#define LOCALITY_FIXED UINT32_MAX

struct locality_span {
	uint32_t shape, goal;
	uint64_t offset, bits;
};

struct locality_goal {
	enum dwarves_goal_kind kind;
	uint32_t weight;
	const struct locality_span *spans;
	size_t count;
};

struct locality_problem {
	const struct rules *rules;
	const struct locality_goal *goals;
	size_t goal_count;
	const bool *is_alignable; /* for each shape */
	bool may_grow;
	uint64_t object_align;	  /* of the objects as they lie now; at least the struct's */
	uint64_t allocator_align; /* 0 if objects get the alignment that they ask for */
};

/* An order, and what is aligned to a cacheline in it. The arrays have an element for each shape. */
struct locality_layout {
	uint32_t *order;
	bool *moved, *aligned;
	bool is_struct_aligned;
};

/*
 * Improve @layout, which keeps the rules and aligns nothing. Store in @outcomes, for each goal, how it fares
 * in the present order and in the result; and in *@cost what the result costs.
 */
struct dwarves_error *locality_search(const struct locality_problem *problem, struct locality_layout *layout,
				      struct dwarves_goal_outcome *outcomes, uint64_t *cost);
