/*
 * Which mapping each address of a space has. A forked process shares its parent's list until either changes.
 * NULL is an empty list.
 */
#pragma once

#include "base/vector.h"
#include "process/system.h"

struct range {
	uint64_t start, end;
	const struct mapping *mapping;
};

enum {
	RANGE_HINTS = 64
};

struct range_list {
	VECTOR(struct range) sorted;
	size_t users;
	uint32_t hints[RANGE_HINTS]; /* where the last search in a megabyte ended, since each sample makes
					several */
};

/* The index of the first range that ends after @address; it may be the count. */
size_t ranges_search(const struct range_list *list, uint64_t address);

const struct mapping *ranges_mapping_at(const struct range_list *list, uint64_t address);

/* Put @range over whatever is there. False when out of memory. */
bool ranges_cover(struct range_list **list, struct range range);

struct range_list *ranges_share(struct range_list *list);
void ranges_release(struct range_list *list);
