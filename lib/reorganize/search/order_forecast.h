/* A lower bound on the edits that the rest of a struct needs, for the search in order_edits.c. */
#pragma once

#include "reorganize/search/order_classes.h"

/* Positions modulo a period, in steps of 1 << shift bits: few enough to index a table. */
struct phases {
	uint64_t period;
	unsigned shift;
	size_t count;
};

/* The phases of @problem, with alignments above @longest_period cut down to that. */
struct phases order_phases(const struct order_problem *problem, uint64_t longest_period);

static inline size_t phase_of(const struct phases *phases, uint64_t position)
{
	return (position & (phases->period - 1)) >> phases->shift;
}

/* @shape with its alignment cut down to the period. It never needs a larger hole than @shape does. */
static inline struct shape shape_within(const struct phases *phases, struct shape shape)
{
	shape.align = min_u64(shape.align, phases->period);
	return shape;
}

struct forecast {
	struct phases phases;
	size_t depth;	/* entries in a row */
	int16_t *waste; /* [member][phase][edits], or NULL if the struct is too large for a table */
};

/* False when out of memory. */
bool forecast_init(struct forecast *forecast, const struct order_problem *problem, uint64_t deadline,
		   struct arena *arena);

/* How many edits it takes at least to lay out @member and all after it from @position within @slack. */
static inline unsigned forecast_edits(const struct forecast *forecast, size_t member, uint64_t position,
				      uint64_t slack)
{
	size_t row = member * forecast->phases.count + phase_of(&forecast->phases, position);
	const int16_t *waste = &forecast->waste[row * forecast->depth];
	size_t low = 0;

	for (size_t span = forecast->depth; span > 1; span -= span / 2)
		low += (uint64_t)waste[low + span / 2] > slack ? span / 2 : 0;
	return low + ((uint64_t)waste[low] > slack);
}
