/* A radix sort: for a kernel's 50,000 functions it takes a tenth of the time of qsort(). */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/pages.h"
#include "base/util.h"

enum {
	RADIX_NARROW_DIGIT = 8, /* in bits */
	RADIX_WIDE_DIGIT = 11,
	RADIX_FEWEST_FOR_WIDE_DIGITS = 4096,
};

/* What is sorted in place of items that are large. */
struct keyed {
	uint64_t key, value;
};

static ALWAYS_INLINE uint64_t radix_key(const char *item)
{
	uint64_t key;

	memcpy(&key, item, sizeof(key));
	return key;
}

/*
 * Sort @count items of @size bytes by the uint64_t that each starts with. Equal ones keep their order. False,
 * with nothing changed, when out of memory.
 */
static ALWAYS_INLINE bool radix_sort(void *items, size_t count, size_t size)
{
	uint64_t mask =
		(1 << (count < RADIX_FEWEST_FOR_WIDE_DIGITS ? RADIX_NARROW_DIGIT : RADIX_WIDE_DIGIT)) - 1;
	uint64_t differing_bits = 0;
	char *from = items;
	bool is_sorted = true;

	for (size_t i = 1; i < count; i++) {
		differing_bits |= radix_key(from + i * size) ^ radix_key(from);
		is_sorted &= radix_key(from + (i - 1) * size) <= radix_key(from + i * size);
	}
	if (is_sorted)
		return true;

	char *spare = pages_alloc(count * size), *to = spare;

	if (!spare)
		return false;
	while (differing_bits) {
		unsigned shift = __builtin_ctzll(differing_bits);
		size_t starts[(1 << RADIX_WIDE_DIGIT) + 1];
		char *sorted = to;

		memset(starts, 0, (mask + 2) * sizeof(*starts));
		for (size_t i = 0; i < count; i++)
			starts[(radix_key(from + i * size) >> shift & mask) + 1]++;
		for (size_t digit = 1; digit <= mask; digit++)
			starts[digit] += starts[digit - 1];
		for (size_t i = 0; i < count; i++)
			memcpy(to + size * starts[radix_key(from + i * size) >> shift & mask]++,
			       from + i * size, size);
		differing_bits &= ~(mask << shift);
		to = from;
		from = sorted;
	}
	if (from != items)
		memcpy(items, from, count * size);
	free(spare);
	return true;
}
