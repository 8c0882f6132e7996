/* The search for the fewest moves that reach a size. */
#pragma once

#include "reorganize/search/order_forecast.h"

struct edit_problem {
	const struct order_problem *problem;
	struct shape_classes classes;
	struct order_goal goal;
	struct forecast forecast;
};

struct edit_limits {
	size_t moves;
	size_t width;  /* drafts pursued at each member; SIZE_MAX for all */
	bool cautious; /* rather reach the goal at all than save a move */
};

struct edit_outcome {
	bool found;
	bool sketched;	 /* none was found, but a promising order that misses the goal is stored */
	bool exhaustive; /* nothing within the limit of moves was overlooked */
};

/*
 * Look for an order that meets the goal within @limits, and store its movable members in @order and
 * @moved. Needs the forecast's table. False when out of memory.
 */
bool order_search_edits(const struct edit_problem *task, struct edit_limits limits, uint32_t *order,
			bool *moved, struct edit_outcome *outcome);
