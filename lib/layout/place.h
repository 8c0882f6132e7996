/* Where a compiler puts the next member. Every offset that we advise comes from here. */
#pragma once

#include "base/util.h"

/* All that placement needs to know of a member, in bits. Sums of these stay below 2^62. */
struct shape {
	uint64_t bits;	/* the size, or a bit-field's width; may be 0 */
	uint64_t align; /* a power of two; 1 only for a bit-field that may start anywhere */
	uint64_t unit;	/* for a bit-field that must not straddle units, the size of its type; otherwise 0 */
};

/*
 * The first bit of a member that follows data ending at @first_free, by the System V rule: a bit-field
 * starts at once if it fits in an aligned object of its type. A later @first_free never gives an earlier
 * result, which the search for the best order relies on.
 */
static inline uint64_t place_member(const struct shape *shape, uint64_t first_free)
{
	if (shape->unit && (first_free & (shape->align - 1)) + shape->bits <= shape->unit)
		return first_free;
	return round_up(first_free, shape->align);
}
