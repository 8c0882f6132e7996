/* The search for the best order of a struct's members. It knows shapes only, and nothing of types. */
#pragma once

#include "base/error.h"
#include "layout/place.h"

struct order_problem {
	const struct shape *shapes; /* in their present order */
	size_t count;
	size_t fixed_tail; /* this many shapes at the end stay there, in their order */
	uint64_t start;	   /* the first free bit: what precedes it (bases, a vtable pointer) does not move */
	uint64_t align;	   /* of the struct, in bits: a power of two, at least 8 and at least any shape's */
};

/* The size in bits of the struct with its members in @order, or in their present order if that is NULL. */
uint64_t order_size(const struct order_problem *problem, const uint32_t *order);

/*
 * Store in @order (problem->count indexes into problem->shapes) an order of least size, and in *@proven
 * whether no order can be smaller. The present order is kept unless another is smaller. The work is
 * bounded by a count of steps, so the result is the same on every machine.
 */
struct dwarves_error *order_find_smallest(const struct order_problem *problem, uint32_t *order, bool *proven);

/*
 * Replace @order by one that is no larger and moves the fewest members: exactly for small structs, nearly
 * for large ones. Set @moved[i] for each shape i that moves; the others keep their relative order.
 * Among equal edits, prefer to move small members, and to move them up into holes.
 */
struct dwarves_error *order_minimize_moves(const struct order_problem *problem, uint32_t *order, bool *moved);
