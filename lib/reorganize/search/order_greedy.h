/* A good order at once, with no promise that it is the smallest. */
#pragma once

#include "reorganize/search/order_classes.h"

/* Which member goes into a gap when several leave the same hole. */
enum filler_rule {
	LARGEST_FILLER,
	STRICTEST_FILLER, /* in alignment */
	STIFFEST_FILLER,  /* the bit-field with the least play in its unit */
	FILLER_RULES,
};

/* Store an order of the movable members in @order. False when out of memory. */
bool order_greedily(const struct shape_classes *classes, uint64_t start, enum filler_rule rule,
		    struct arena *arena, uint32_t *order);
