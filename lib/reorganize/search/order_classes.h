/* What the searches share: members grouped into interchangeable classes, and sizes turned into slack. */
#pragma once

#include "base/arena.h"
#include "reorganize/search/order.h"

/*
 * Placement repeats with the period of the largest alignment, so whole periods within a member's size
 * change no hole. Members that are equal once those are cut off form a class.
 */
struct shape_class {
	struct shape shape;	 /* with whole periods cut off */
	const uint32_t *members; /* in their present order */
	uint32_t count;
};

struct shape_classes {
	struct shape_class *items; /* by falling alignment, then by falling size */
	size_t count;
	uint32_t *class_of; /* for each movable member */
	uint64_t period;
};

static inline size_t movable_count(const struct order_problem *problem)
{
	return problem->count - problem->fixed_tail;
}

/* The bits left unused before @shape if it follows data ending at @first_free. */
static inline uint64_t hole_before(const struct shape *shape, uint64_t first_free)
{
	return place_member(shape, first_free) - first_free;
}

static inline uint64_t end_after(const struct shape *shape, uint64_t first_free)
{
	return place_member(shape, first_free) + shape->bits;
}

/* Group the movable members. False when out of memory. */
bool order_classify(const struct order_problem *problem, struct arena *arena, struct shape_classes *classes);

/* Store the present order. */
void order_reset(const struct order_problem *problem, uint32_t *order);

/* Where the first @count members of @order end; NULL is the present order. */
uint64_t order_end(const struct order_problem *problem, const uint32_t *order, size_t count);

/* What an order must achieve for the struct to be no larger than some size. */
struct order_goal {
	int64_t deadline; /* the movable members end here at the latest */
	int64_t slack;	  /* the bits of holes that they can afford; negative if they cannot fit at all */
};

struct order_goal order_goal_for(const struct order_problem *problem, uint64_t size);
