/*
 * The memory of this layer. It is freed all at once, and a failed allocation is remembered: code that meets
 * one only has to stay sound, since its results are thrown away.
 */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/out.h"
#include "base/vector.h"

struct store {
	struct arena arena;
	bool has_failed;
};

/* Zeroed memory, or NULL. */
void *store_alloc(struct store *store, size_t size);
#define store_array(store, type, count) ((type *)store_alloc(store, ((size_t)(count) + 1) * sizeof(type)))

/* These give "" on failure. store_keep() takes what was gathered in @out, and frees that. */
const char *store_keep(struct store *store, struct out *out) __attribute__((returns_nonnull));
const char *store_text(struct store *store, const char *text) __attribute__((returns_nonnull));

bool store_grow(struct store *store, void *items_address, size_t *capacity, size_t item_size);

/* Append to a vector whose items lie in the store, and which is never freed. The new item, or NULL. */
#define store_push(store, vector, ...)                                                                       \
	({                                                                                                   \
		__typeof__((vector)->items) pushed_ = NULL;                                                  \
		if (((vector)->items && (vector)->count < (vector)->capacity) ||                             \
		    store_grow(store, &(vector)->items, &(vector)->capacity,                                 \
			       sizeof(__typeof__(*(vector)->items)))) {                                      \
			(vector)->items[(vector)->count] = (__VA_ARGS__);                                    \
			pushed_ = &(vector)->items[(vector)->count++];                                       \
		}                                                                                            \
		pushed_;                                                                                     \
	})

/* What @map has for @key, or else @size new bytes of zeros; NULL on failure. @is_new may be NULL. */
void *store_entry(struct store *store, struct map *map, uint64_t key, size_t size, bool *is_new);

/* A key for a map, from two numbers. */
uint64_t key_of_pair(uint64_t first, uint64_t second);
uint64_t key_of_text(const char *text, uint64_t seed);
