/* Few moves in linear time, for structs that are too large or too tangled to search. */
#pragma once

#include "layout/order_classes.h"

/*
 * Try to replace @order by one that is no larger and stays near the present order. The result may be
 * @order itself, or by bad luck move more than it. False when out of memory.
 */
bool order_sweep(const struct order_problem *problem, const struct shape_classes *classes,
		 struct arena *arena, uint32_t *order);
