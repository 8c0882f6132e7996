/* Few moves in linear time, for structs that are too large or too tangled to search. */
#pragma once

#include "reorganize/search/order_classes.h"

/*
 * Store in @order one that stays near the present order and leaves about @spare bits of holes at most,
 * except among its last members. False when out of memory.
 */
bool order_sweep(const struct order_problem *problem, const struct shape_classes *classes, uint64_t spare,
		 struct arena *arena, uint32_t *order);
