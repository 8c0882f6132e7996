/*
 * A move is two edits: a member is taken out here and put in there. What makes the fewest moves hard to
 * find is that the two must match. Forget that, and let an insertion be a filler of any size that we
 * like: then all that matters of the past is the position modulo the period, and a table filled from the
 * last member to the first gives, for each member, phase and number of edits, the least waste that the
 * rest of the struct can have. The padding up to the deadline counts as waste. Every real order is also
 * a solution of this easier problem, so the table never asks for more edits than are needed.
 */
#include "reorganize/search/order_forecast.h"

enum {
	LONGEST_PERIOD = 1024,
	MOST_ENTRIES = 4 << 20,
	LANES = 8, /* rows are multiples of this, so that the compiler can use vectors */
	MOST_WASTE = INT16_MAX - LONGEST_PERIOD,
};

struct phases order_phases(const struct order_problem *problem, uint64_t longest_period)
{
	uint64_t period = 8, sizes = problem->start;

	for (size_t i = 0; i < movable_count(problem); i++) {
		period = max_u64(period, problem->shapes[i].align);
		sizes |= problem->shapes[i].bits;
	}
	period = min_u64(period, longest_period);

	unsigned shift = __builtin_ctzll(sizes | period);

	return (struct phases){ period, shift, period >> shift };
}

/* One insertion for each hole, one at either end, and no waste is left: longer rows would tell nothing. */
static size_t useful_depth(const struct order_problem *problem)
{
	uint64_t position = problem->start;
	size_t depth = 3;

	for (size_t i = 0; i < movable_count(problem); i++) {
		depth += hole_before(&problem->shapes[i], position) != 0;
		position = end_after(&problem->shapes[i], position);
	}
	return round_up(depth, LANES);
}

/* Lower each entry of @row to that of @other with one edit fewer. */
static void allow_edit(int16_t *restrict row, const int16_t *restrict other, size_t depth)
{
	for (size_t i = 1; i < depth; i++)
		row[i] = (int16_t)(other[i - 1] < row[i] ? other[i - 1] : row[i]);
}

static void allow_insertion(const struct forecast *forecast, int16_t *restrict rows, int16_t *restrict best)
{
	size_t depth = forecast->depth;

	for (size_t i = 0; i < depth; i++)
		best[i] = MOST_WASTE;
	for (size_t phase = 0; phase < forecast->phases.count; phase++)
		for (size_t i = 0; i < depth; i++)
			best[i] = (int16_t)(rows[phase * depth + i] < best[i] ? rows[phase * depth + i]
									      : best[i]);
	for (size_t phase = 0; phase < forecast->phases.count; phase++)
		allow_edit(&rows[phase * depth], best, depth);
}

/* Fill @rows for keeping or taking out @shape, given the @later rows of the next member. */
static void step_back(const struct forecast *forecast, struct shape shape, int16_t *restrict rows,
		      const int16_t *restrict later)
{
	size_t depth = forecast->depth;

	for (size_t phase = 0; phase < forecast->phases.count; phase++) {
		uint64_t position = phase << forecast->phases.shift;
		const int16_t *kept =
			&later[phase_of(&forecast->phases, end_after(&shape, position)) * depth];
		int16_t hole = (int16_t)hole_before(&shape, position), *row = &rows[phase * depth];

		for (size_t i = 0; i < depth; i++)
			row[i] = (int16_t)((kept[i] < MOST_WASTE ? kept[i] : MOST_WASTE) + hole);
		allow_edit(row, &later[phase * depth], depth);
	}
}

bool forecast_init(struct forecast *forecast, const struct order_problem *problem, uint64_t deadline,
		   struct arena *arena)
{
	size_t count = movable_count(problem), depth = useful_depth(problem);
	struct phases phases = order_phases(problem, LONGEST_PERIOD);

	while (phases.period > 64 && phases.count * depth > MOST_ENTRIES / (count + 1))
		phases = order_phases(problem, phases.period / 2);
	*forecast = (struct forecast){ phases, depth };

	size_t stride = phases.count * depth;

	if (stride > MOST_ENTRIES / (count + 1))
		return true;

	int16_t *best = arena_alloc(arena, depth * sizeof(*best));
	int16_t *waste = arena_alloc(arena, (count + 1) * stride * sizeof(*waste));

	if (!best || !waste)
		return false;
	for (size_t i = 0; i < stride; i++)
		waste[count * stride + i] =
			(int16_t)((deadline - (i / depth << phases.shift)) & (phases.period - 1));
	allow_insertion(forecast, &waste[count * stride], best);
	for (size_t i = count; i-- > 0;) {
		step_back(forecast, shape_within(&phases, problem->shapes[i]), &waste[i * stride],
			  &waste[(i + 1) * stride]);
		allow_insertion(forecast, &waste[i * stride], best);
	}
	forecast->waste = waste;
	return true;
}
