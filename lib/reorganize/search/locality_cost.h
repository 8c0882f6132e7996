/* What a layout costs, in one currency: cachelines for each use of the struct. */
#pragma once

#include "base/arena.h"
#include "reorganize/search/locality.h"

/* Costs are whole numbers, so that every machine finds the same order. */
#define LINE_COST (INT64_C(1) << 16)
#define MOVE_COST (LINE_COST / 64)

struct locality_cost {
	int64_t lines;	    /* for goals, moves, alignments and the growth that is allowed */
	int64_t guidance;   /* leads the search towards a goal that counts only when it is met */
	uint64_t violation; /* how far the layout is from being allowed; 0 if it is */
};

struct locality_meter {
	const struct locality_problem *problem;
	struct shape *shapes;	     /* with the alignments of the layout at hand */
	struct order_problem placed; /* of those shapes */
	struct rules rules;	     /* of that problem */
	uint64_t *starts;	     /* of each shape, in the layout that was last measured */
	struct locality_span *spans; /* of all goals, by shape and offset, and the fixed ones last */
	size_t *first_span;	     /* for each shape, for the fixed spans, and for the end */
	uint64_t *last_granule;	     /* for each goal */
	int64_t *values, *present;   /* for each goal: its outcome times LINE_COST, and that at the start */
	uint64_t present_size, total_weight;
	uint64_t steps; /* shapes and spans that were placed so far */
};

/* False without memory. @meter must not move afterwards. */
bool locality_meter_start(struct locality_meter *meter, const struct locality_problem *problem,
			  struct arena *arena);

struct locality_cost locality_measure(struct locality_meter *meter, const struct locality_layout *layout);
