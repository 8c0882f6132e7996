/* Memory that is handed out piecemeal and freed all at once. A zeroed arena is empty. Not thread-safe. */
#pragma once

#include <stddef.h>

struct arena {
	struct arena_block *blocks;
	char *next;
	size_t left;
	size_t used; /* bytes handed out since the last reset */
};

/* These return memory aligned for any pointer or 64-bit number, or NULL when there is none. */
void *arena_alloc(struct arena *arena, size_t size);
void *arena_zalloc(struct arena *arena, size_t size);
void *arena_copy(struct arena *arena, const void *data, size_t size);

/* Forget every allocation, but keep the newest block for the next ones. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);
