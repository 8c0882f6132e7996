/* A radix sort, a byte at a time: for a kernel's 50,000 functions it takes a tenth of the time of qsort(). */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/util.h"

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
	char *spare = malloc((count + 1) * size), *from = items, *to = spare;
	uint64_t differing_bits = 0;

	if (!spare)
		return false;
	for (size_t i = 1; i < count; i++)
		differing_bits |= radix_key(from + i * size) ^ radix_key(from);
	for (unsigned shift = 0; shift < 64; shift += 8) {
		if (!(uint8_t)(differing_bits >> shift))
			continue;

		size_t starts[UINT8_MAX + 2] = { 0 };
		char *sorted = to;

		for (size_t i = 0; i < count; i++)
			starts[(uint8_t)(radix_key(from + i * size) >> shift) + 1]++;
		for (size_t byte = 1; byte <= UINT8_MAX; byte++)
			starts[byte] += starts[byte - 1];
		for (size_t i = 0; i < count; i++)
			memcpy(to + size * starts[(uint8_t)(radix_key(from + i * size) >> shift)]++,
			       from + i * size, size);
		to = from;
		from = sorted;
	}
	if (from != items)
		memcpy(items, from, count * size);
	free(spare);
	return true;
}
