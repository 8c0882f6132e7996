/*
 * A hash table of indices into an array whose length is known. It takes 8 to 12 bytes for each, where a map
 * would take 32 to 64: a kernel has over 100,000 symbols, and each question about it indexes them anew. It
 * keeps no keys, so a chain may hold items of other keys as well, and the caller compares them.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#define CHAIN_END UINT32_MAX

struct chains {
	uint32_t *heads; /* these hold an index plus one, so that zero is the end */
	uint32_t *links;
	unsigned bits;
};

/* For indices below @count. False when out of memory. */
static inline bool chains_start(struct chains *chains, size_t count)
{
	for (chains->bits = 1; count >> chains->bits;)
		chains->bits++;

	size_t head_count = (size_t)1 << chains->bits;

	chains->heads = count < CHAIN_END / 2 ? calloc(head_count + count, sizeof(uint32_t)) : NULL;
	chains->links = chains->heads ? chains->heads + head_count : NULL;
	return chains->heads;
}

static inline void chains_free(struct chains *chains)
{
	free(chains->heads);
}

static inline uint32_t *chains_head(const struct chains *chains, uint64_t key)
{
	return &chains->heads[(key * 0x9e3779b97f4a7c15) >> (64 - chains->bits)];
}

/* What is added last is found first. */
static inline void chains_add(struct chains *chains, uint64_t key, uint32_t index)
{
	uint32_t *head = chains_head(chains, key);

	chains->links[index] = *head;
	*head = index + 1;
}

/* These two give CHAIN_END past the last. */
static inline uint32_t chains_first(const struct chains *chains, uint64_t key)
{
	return *chains_head(chains, key) - 1;
}

static inline uint32_t chains_next(const struct chains *chains, uint32_t index)
{
	return chains->links[index] - 1;
}
