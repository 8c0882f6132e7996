#include "reorganize/search/order_classes.h"

#include <stdlib.h>

struct numbered_shape {
	struct shape shape;
	uint32_t member;
};

static int compare_shapes(const struct shape *a, const struct shape *b)
{
	if (a->align != b->align)
		return COMPARE(b->align, a->align);
	if (a->bits != b->bits)
		return COMPARE(b->bits, a->bits);
	return COMPARE(a->unit, b->unit);
}

static int compare_numbered(const void *left, const void *right)
{
	const struct numbered_shape *a = left, *b = right;
	int result = compare_shapes(&a->shape, &b->shape);

	return result ? result : COMPARE(a->member, b->member);
}

bool order_classify(const struct order_problem *problem, struct arena *arena, struct shape_classes *classes)
{
	size_t count = movable_count(problem);
	struct numbered_shape *sorted = arena_alloc(arena, count * sizeof(*sorted));
	uint32_t *members = arena_alloc(arena, count * sizeof(*members));

	*classes = (struct shape_classes){ .period = 8 };
	classes->items = arena_alloc(arena, count * sizeof(*classes->items));
	classes->class_of = arena_alloc(arena, count * sizeof(*classes->class_of));
	if (!sorted || !members || !classes->items || !classes->class_of)
		return false;
	for (size_t i = 0; i < count; i++)
		classes->period = max_u64(classes->period, problem->shapes[i].align);
	for (size_t i = 0; i < count; i++) {
		sorted[i] = (struct numbered_shape){ problem->shapes[i], i };
		if (!sorted[i].shape.unit)
			sorted[i].shape.bits &= classes->period - 1;
	}
	qsort(sorted, count, sizeof(*sorted), compare_numbered);
	for (size_t i = 0; i < count; i++) {
		if (!i || compare_shapes(&sorted[i - 1].shape, &sorted[i].shape))
			classes->items[classes->count++] =
				(struct shape_class){ sorted[i].shape, &members[i] };
		members[i] = sorted[i].member;
		classes->items[classes->count - 1].count++;
		classes->class_of[members[i]] = classes->count - 1;
	}
	return true;
}

void order_reset(const struct order_problem *problem, uint32_t *order)
{
	for (size_t i = 0; i < problem->count; i++)
		order[i] = i;
}

uint64_t order_end(const struct order_problem *problem, const uint32_t *order, size_t count)
{
	uint64_t end = problem->start;

	for (size_t i = 0; i < count; i++)
		end = end_after(&problem->shapes[order ? order[i] : i], end);
	return end;
}

uint64_t order_size(const struct order_problem *problem, const uint32_t *order)
{
	return round_up(order_end(problem, order, problem->count), problem->align);
}

/* The inverse of end_after(): the last first free bit from which @shape ends by @deadline, or -1. */
static int64_t latest_start(const struct shape *shape, int64_t deadline)
{
	if (deadline < (int64_t)shape->bits)
		return -1;

	uint64_t latest = deadline - shape->bits;
	uint64_t leeway = shape->unit > shape->bits ? shape->unit - shape->bits : 0;

	return (int64_t)min_u64(latest, (latest & -shape->align) + leeway);
}

struct order_goal order_goal_for(const struct order_problem *problem, uint64_t size)
{
	int64_t deadline = (int64_t)size;
	uint64_t used = problem->start;

	for (size_t i = problem->count; i > movable_count(problem); i--)
		deadline = latest_start(&problem->shapes[i - 1], deadline);
	for (size_t i = 0; i < movable_count(problem); i++)
		used += problem->shapes[i].bits;
	return (struct order_goal){ deadline, deadline - (int64_t)used };
}
