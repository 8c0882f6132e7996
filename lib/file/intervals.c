#include "file/intervals.h"

#include "base/bisect.h"
#include "base/radix_sort.h"

bool intervals_add(struct intervals *intervals, uint64_t start, uint64_t end, uint64_t value)
{
	return start >= end || vector_push(&intervals->items,
					   (struct interval){ .start = start, .end = end, .value = value });
}

bool intervals_make_ready(struct intervals *intervals)
{
	uint64_t reach = 0;

	if (!radix_sort(intervals->items.items, intervals->items.count, sizeof(struct interval))) {
		intervals_free(intervals);
		return false;
	}
	for (size_t i = 0; i < intervals->items.count; i++)
		intervals->items.items[i].reach = reach = max_u64(reach, intervals->items.items[i].end);
	return true;
}

void intervals_free(struct intervals *intervals)
{
	vector_free(&intervals->items);
}

/* How many start at or before @address. */
static size_t count_up_to(const struct intervals *intervals, uint64_t address)
{
	return BISECT(i, 0, intervals->items.count, intervals->items.items[i].start <= address);
}

struct interval_walk intervals_overlapping(const struct intervals *intervals, uint64_t first, uint64_t last)
{
	return (struct interval_walk){ .items = intervals->items.items,
				       .left = count_up_to(intervals, last),
				       .first = first };
}

const struct interval *interval_next(struct interval_walk *walk)
{
	while (walk->left && walk->items[walk->left - 1].reach > walk->first)
		if (walk->items[--walk->left].end > walk->first)
			return &walk->items[walk->left];
	return NULL;
}

bool intervals_cover_from_zero(const struct intervals *intervals, uint64_t address)
{
	size_t count = count_up_to(intervals, 0);

	return count && intervals->items.items[count - 1].reach > address;
}
