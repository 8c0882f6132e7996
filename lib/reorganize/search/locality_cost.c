/*
 * An object seldom starts a cacheline, so the lines that some bytes take depend on where it lies. If all that
 * is known is that it starts at a multiple of 16, a line of 64 is four such granules, and has its boundary
 * before each of them equally often. Two bytes that are d granules apart then lie in different lines with a
 * chance of min(d, 4) / 4. Summed over neighbours, that gives the mean number of lines in one pass.
 */
#include "reorganize/search/locality_cost.h"

#include <stdlib.h>
#include <string.h>

/* False sharing costs far more than a miss: the line is lost again at each write. */
#define SHARING_COST (16 * LINE_COST)
#define GROWTH_COST (LINE_COST / 4) /* for each line */
#define ALIGNMENT_COST (2 * MOVE_COST)
/* One that the allocator ignores makes the program's behaviour undefined until that is changed as well. */
#define IGNORED_ALIGNMENT_COST LINE_COST
/* Among equal layouts, take one that reads well: members stay in their order, and the first stays first. */
#define DISORDER_COST (MOVE_COST / 256)
#define UNTOUCHED UINT64_MAX

/* Objects start at any multiple of a granule. Both fields are binary logarithms. */
struct grid {
	unsigned granule, granules_in_line;
};

static struct grid grid_of(const struct locality_meter *meter, uint64_t align)
{
	unsigned granule = __builtin_ctzll(min_u64(align, meter->rules.line_bits));

	return (struct grid){ .granule = granule,
			      .granules_in_line = __builtin_ctzll(meter->rules.line_bits) - granule };
}

static int64_t chance_of_boundary(struct grid grid, uint64_t granules)
{
	return (int64_t)min_u64(granules, UINT64_C(1) << grid.granules_in_line) * LINE_COST >>
	       grid.granules_in_line;
}

static uint64_t start_of(const struct locality_meter *meter, const struct locality_span *span)
{
	return (span->shape == LOCALITY_FIXED ? 0 : meter->starts[span->shape]) + span->offset;
}

static void count_lines_of_shape(struct locality_meter *meter, struct grid grid, size_t shape)
{
	for (size_t i = meter->first_span[shape]; i < meter->first_span[shape + 1]; i++) {
		const struct locality_span *span = &meter->spans[i];
		uint64_t start = start_of(meter, span), *reached = &meter->last_granule[span->goal];
		uint64_t first = start >> grid.granule, last = (start + span->bits - 1) >> grid.granule;
		int64_t *lines = &meter->values[span->goal];

		if (*reached == UNTOUCHED)
			*lines = LINE_COST;
		else if (last <= *reached)
			continue;
		else if (first > *reached)
			*lines += chance_of_boundary(grid, first - *reached);
		else
			first = *reached;
		*lines += (int64_t)min_u64(last - first, UINT32_MAX) * LINE_COST >> grid.granules_in_line;
		*reached = last;
	}
}

static void count_lines(struct locality_meter *meter, struct grid grid, const uint32_t *order)
{
	for (size_t i = 0; i < meter->problem->goal_count; i++)
		meter->last_granule[i] = UNTOUCHED;
	count_lines_of_shape(meter, grid, meter->placed.count);
	for (size_t i = 0; i < meter->placed.count; i++)
		count_lines_of_shape(meter, grid, order[i]);
}

/* With a @stride, also that the later span meets the earlier one of the next object in an array. */
static int64_t chance_of_sharing(const struct locality_meter *meter, struct grid grid,
				 const struct locality_goal *goal, uint64_t stride)
{
	bool is_swapped = start_of(meter, &goal->spans[0]) > start_of(meter, &goal->spans[1]);
	const struct locality_span *early = &goal->spans[is_swapped], *late = &goal->spans[!is_swapped];
	uint64_t early_end = (start_of(meter, early) + early->bits - 1) >> grid.granule;
	uint64_t late_end = (start_of(meter, late) + late->bits - 1) >> grid.granule;
	uint64_t gap = max_u64(start_of(meter, late) >> grid.granule, early_end) - early_end;

	if (stride) {
		uint64_t next_early = (start_of(meter, early) + stride) >> grid.granule;

		gap = min_u64(gap, max_u64(next_early, late_end) - late_end);
	}
	return LINE_COST - chance_of_boundary(grid, gap);
}

/* What the objects will lie at a multiple of. Elements of an array lose that if their size changes. */
static uint64_t expected_align(const struct locality_meter *meter, uint64_t size)
{
	const struct locality_problem *problem = meter->problem;

	if (meter->placed.align > problem->rules->problem->align)
		return problem->allocator_align ?: meter->placed.align;
	if (size == meter->present_size || !size)
		return problem->object_align;
	return min_u64(problem->object_align, lowest_bit(size));
}

/* Of equal layouts, take the one that is best in an object that starts a line: that is what people see. */
static int64_t tie_break_at_line_start(struct locality_meter *meter, const uint32_t *order)
{
	const struct locality_problem *problem = meter->problem;
	uint64_t lines = 0;

	count_lines(meter, grid_of(meter, meter->rules.line_bits), order);
	for (size_t i = 0; i < problem->goal_count; i++)
		if (problem->goals[i].kind == DWARVES_GOAL_NEAR)
			lines += min_u64(meter->values[i] / LINE_COST, UINT16_MAX) * problem->goals[i].weight;
	return (int64_t)(lines * (MOVE_COST / 4) / max_u64(meter->total_weight, 1));
}

static void weigh_goals(struct locality_meter *meter, const uint32_t *order, uint64_t size,
			struct locality_cost *cost)
{
	const struct locality_problem *problem = meter->problem;
	struct grid expected = grid_of(meter, expected_align(meter, size));
	struct grid promised = grid_of(meter, meter->placed.align);
	uint64_t stride = problem->allocator_align ? 0 : size;
	double weighted_lines = 0;

	cost->lines += tie_break_at_line_start(meter, order);
	count_lines(meter, expected, order);
	for (size_t i = 0; i < problem->goal_count; i++) {
		const struct locality_goal *goal = &problem->goals[i];
		int64_t *value = &meter->values[i], chance;

		switch (goal->kind) {
		case DWARVES_GOAL_NEAR:
			weighted_lines += (double)(min_u64(*value, INT32_MAX) * goal->weight);
			break;
		case DWARVES_GOAL_APART:
			*value = chance_of_sharing(meter, expected, goal, 0);
			chance = chance_of_sharing(meter, promised, goal, stride);
			cost->lines += (*value + (chance ? LINE_COST : 0)) * (SHARING_COST / LINE_COST);
			cost->guidance += chance * (SHARING_COST / LINE_COST);
			break;
		case DWARVES_GOAL_OWN_LINES:
			*value = promised.granules_in_line ? LINE_COST : 0;
			cost->lines += *value * (SHARING_COST / LINE_COST);
			break;
		case DWARVES_GOAL_NO_CLOSER:
			*value = chance_of_sharing(meter, expected, goal, 0);
			__attribute__((fallthrough));
		case DWARVES_GOAL_UNSPLIT:
			if (*value > meter->present[i])
				cost->violation += divide_up(*value - meter->present[i], LINE_COST / 8);
			break;
		}
	}
	cost->lines += (int64_t)(weighted_lines / (double)max_u64(meter->total_weight, 1));
}

struct locality_cost locality_measure(struct locality_meter *meter, const struct locality_layout *layout)
{
	const struct locality_problem *problem = meter->problem;
	const struct order_problem *given = problem->rules->problem;
	const uint64_t line_bits = meter->rules.line_bits;
	struct locality_cost cost = { 0 };
	int64_t alignments = 0;
	uint64_t end = given->start;

	for (size_t i = 0; i < given->count; i++) {
		meter->shapes[i].align = layout->aligned[i] ? line_bits : given->shapes[i].align;
		alignments += layout->aligned[i];
		cost.lines += layout->moved[i] * MOVE_COST;
		/* An alignment tells the reader most on a member that it is for. */
		if (layout->aligned[i] && meter->first_span[i] == meter->first_span[i + 1])
			cost.lines += MOVE_COST / 2;
		if (i ? layout->order[i] < layout->order[i - 1] : layout->order[0] != 0)
			cost.lines += DISORDER_COST;
	}
	/* Without a member's own, a line starts where it does only as long as none before it changes. */
	if (!alignments && layout->is_struct_aligned) {
		alignments = 1;
		cost.lines += MOVE_COST / 4;
	}
	meter->placed.align = max_u64(given->align, alignments ? line_bits : 0);
	cost.lines += alignments * ALIGNMENT_COST;
	if (problem->allocator_align && meter->placed.align > given->align)
		cost.lines += IGNORED_ALIGNMENT_COST;
	cost.violation = rules_violation(&meter->rules, layout->order, layout->moved, meter->starts);
	if (given->count) {
		uint32_t last = layout->order[given->count - 1];

		end = meter->starts[last] + given->shapes[last].bits;
	}

	uint64_t size = round_up(end, meter->placed.align);

	if (size > meter->present_size && problem->may_grow)
		cost.lines += (int64_t)min_u64(size - meter->present_size, UINT32_MAX) * GROWTH_COST /
			      (int64_t)line_bits;
	else if (size > meter->present_size)
		cost.violation += divide_up(max_u64(end, meter->present_size + 1) - meter->present_size, 64);
	weigh_goals(meter, layout->order, size, &cost);
	meter->steps += given->count + meter->first_span[given->count + 1] + problem->goal_count;
	return cost;
}

static int compare_spans(const void *left, const void *right)
{
	const struct locality_span *a = left, *b = right;

	return COMPARE(a->shape, b->shape) ?: COMPARE(a->offset, b->offset) ?: COMPARE(a->bits, b->bits);
}

static bool counts_lines(const struct locality_goal *goal)
{
	return goal->kind == DWARVES_GOAL_NEAR || goal->kind == DWARVES_GOAL_UNSPLIT;
}

static bool index_spans(struct locality_meter *meter, struct arena *arena)
{
	const struct locality_problem *problem = meter->problem;
	size_t count = 0, shapes = meter->placed.count;

	for (size_t i = 0; i < problem->goal_count; i++)
		count += problem->goals[i].count;
	meter->spans = arena_alloc(arena, (count + 1) * sizeof(*meter->spans));
	meter->first_span = arena_zalloc(arena, (shapes + 2) * sizeof(*meter->first_span));
	if (!meter->spans || !meter->first_span)
		return false;
	count = 0;
	for (const struct locality_goal *goal = problem->goals; goal < problem->goals + problem->goal_count;
	     goal++) {
		meter->total_weight += goal->kind == DWARVES_GOAL_NEAR ? goal->weight : 0;
		for (size_t i = 0; counts_lines(goal) && i < goal->count; i++) {
			meter->spans[count++] = goal->spans[i];
			meter->first_span[min_u64(goal->spans[i].shape, shapes) + 1]++;
		}
	}
	qsort(meter->spans, count, sizeof(*meter->spans), compare_spans);
	for (size_t i = 0; i <= shapes; i++)
		meter->first_span[i + 1] += meter->first_span[i];
	return true;
}

bool locality_meter_start(struct locality_meter *meter, const struct locality_problem *problem,
			  struct arena *arena)
{
	const struct order_problem *given = problem->rules->problem;
	size_t goal_bytes = (problem->goal_count + 1) * sizeof(int64_t);
	bool *none = arena_zalloc(arena, given->count + 1);
	struct locality_layout present = { .order = arena_alloc(arena, (given->count + 1) * sizeof(uint32_t)),
					   .moved = none,
					   .aligned = none };

	*meter = (struct locality_meter){
		.problem = problem,
		.shapes = arena_copy(arena, given->shapes, given->count * sizeof(*given->shapes)),
		.placed = *given,
		.rules = *problem->rules,
		.starts = arena_alloc(arena, (2 * given->count + 1) * sizeof(uint64_t)),
		.last_granule = arena_alloc(arena, goal_bytes),
		.values = arena_zalloc(arena, goal_bytes),
		.present = arena_zalloc(arena, goal_bytes),
		.present_size = order_size(given, NULL),
	};
	meter->placed.shapes = meter->shapes;
	meter->rules.problem = &meter->placed;
	if (!none || !present.order || !meter->shapes || !meter->starts || !meter->last_granule ||
	    !meter->values || !meter->present || !index_spans(meter, arena))
		return false;
	for (uint32_t i = 0; i < given->count; i++)
		present.order[i] = i;
	locality_measure(meter, &present);
	memcpy(meter->present, meter->values, goal_bytes);
	return true;
}
