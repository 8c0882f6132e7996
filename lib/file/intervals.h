/* Ranges of addresses that may overlap, each with a value, searched by address. */
#pragma once

#include "base/util.h"
#include "base/vector.h"

struct interval {
	uint64_t start, end; /* the end is past it */
	uint64_t value;
	uint64_t reach; /* the highest end of this one and of all that start before it */
};

/* A zeroed set is empty. Once it is ready, any thread may search. */
struct intervals {
	VECTOR(struct interval) items;
};

/* An empty range is left out. False when out of memory. */
bool intervals_add(struct intervals *intervals, uint64_t start, uint64_t end, uint64_t value);

/* Call this after the last addition. When out of memory it empties the set, and returns false. */
bool intervals_make_ready(struct intervals *intervals);

void intervals_free(struct intervals *intervals);

struct interval_walk {
	const struct interval *items;
	size_t left;
	uint64_t first;
};

/* A walk over those that hold any address from @first to @last, both included. The latest start comes first.
 */
struct interval_walk intervals_overlapping(const struct intervals *intervals, uint64_t first, uint64_t last);

/* NULL past the last. */
const struct interval *interval_next(struct interval_walk *walk);

/* Whether one that starts at 0 holds @address. */
bool intervals_cover_from_zero(const struct intervals *intervals, uint64_t address);
