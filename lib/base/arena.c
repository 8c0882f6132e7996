#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

#include "base/pages.h"
#include "base/util.h"

enum {
	SMALLEST_BLOCK = 4 << 10,
	LARGEST_SMALL_BLOCK = 1 << 20,
	HUGE_BLOCKS_FROM = 4 << 20,
};

struct arena_block {
	struct arena_block *older;
	size_t size;
	char data[];
};

static bool add_block(struct arena *arena, size_t wanted)
{
	size_t usual = arena->used >= HUGE_BLOCKS_FROM
			       ? HUGE_PAGE_SIZE - sizeof(struct arena_block)
			       : min_u64(max_u64(2 * arena->used, SMALLEST_BLOCK), LARGEST_SMALL_BLOCK);
	size_t size = max_u64(wanted, usual);
	struct arena_block *block = pages_alloc(sizeof(*block) + size);

	if (!block)
		return false;
	block->older = arena->blocks;
	block->size = size;
	arena->blocks = block;
	arena->next = block->data;
	arena->left = size;
	return true;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	if (size > SIZE_MAX / 2)
		return NULL;
	size = round_up(size, sizeof(uint64_t));
	if ((size > arena->left || !arena->next) && !add_block(arena, size))
		return NULL;

	void *memory = arena->next;

	arena->next += size;
	arena->left -= size;
	arena->used += size;
	return memory;
}

void *arena_zalloc(struct arena *arena, size_t size)
{
	void *memory = arena_alloc(arena, size);

	return memory ? memset(memory, 0, size) : NULL;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	void *memory = arena_alloc(arena, size);

	return memory && size ? memcpy(memory, data, size) : memory;
}

static void free_blocks(struct arena_block *block)
{
	while (block) {
		struct arena_block *older = block->older;

		free(block);
		block = older;
	}
}

void arena_reset(struct arena *arena)
{
	struct arena_block *newest = arena->blocks;

	if (!newest)
		return;
	free_blocks(newest->older);
	newest->older = NULL;
	*arena = (struct arena){ .blocks = newest, .next = newest->data, .left = newest->size };
}

void arena_free(struct arena *arena)
{
	free_blocks(arena->blocks);
	*arena = (struct arena){ 0 };
}
