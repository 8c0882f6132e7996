/*
 * The patcher's memory. It is freed all at once, and a failed allocation is remembered, as struct out
 * remembers a failed write. Code that meets a failure only has to stay sound: its results are thrown away.
 */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/out.h"
#include "base/vector.h"

struct pool {
	struct arena arena;
	bool has_failed;
};

typedef VECTOR(const char *) text_vector;

/* Zeroed memory, or NULL. */
void *pool_alloc(struct pool *pool, size_t size);
#define pool_array(pool, type, count) ((type *)pool_alloc(pool, ((size_t)(count) + 1) * sizeof(type)))

/* These give "" on failure. */
const char *pool_format(struct pool *pool, const char *format, ...) PRINTF_LIKE(2, 3)
	__attribute__((returns_nonnull));
const char *pool_text(struct pool *pool, const char *start, size_t length) __attribute__((returns_nonnull));
/* What was gathered in @out, which is then freed. */
const char *pool_keep(struct pool *pool, struct out *out) __attribute__((returns_nonnull));

/* Append to a vector whose items lie in the pool, and which is never freed. False on failure. */
#define pool_push(pool, vector, ...)                                                                         \
	({                                                                                                   \
		bool has_room_ = (vector)->count < (vector)->capacity ||                                     \
				 pool_grow(pool, &(vector)->items, &(vector)->capacity,                      \
					   sizeof(__typeof__(*(vector)->items)));                            \
		if (has_room_) {                                                                             \
			(vector)->items[(vector)->count] = (__VA_ARGS__);                                    \
			(vector)->count++;                                                                   \
		}                                                                                            \
		has_room_;                                                                                   \
	})

bool pool_grow(struct pool *pool, void *items_address, size_t *capacity, size_t item_size);

/* Note a failure unless @succeeded, and return that. */
static inline bool pool_require(struct pool *pool, bool succeeded)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it loses track of the patch behind a map */
	pool->has_failed |= !succeeded;
	return succeeded;
}

/* The map is still the caller's to free. A NULL @value, from a failed allocation, is not stored. */
static inline bool pool_put(struct pool *pool, struct map *map, uint64_t key, const void *value)
{
	return pool_require(pool, value && map_put(map, key, value));
}

/* Consume @error. Its message is kept, unless it tells that memory ran out. */
const char *pool_absorb(struct pool *pool, struct dwarves_error *error) __attribute__((returns_nonnull));

/* @path made absolute and free of symbolic links; NULL if it does not exist. */
const char *pool_real_path(struct pool *pool, const char *path);

/* @path itself if it is absolute, and otherwise below @directory. */
const char *pool_join(struct pool *pool, const char *directory, const char *path);

/* A key for a map. Chain several by passing one as the @seed of the next. */
uint64_t key_of_memory(const void *bytes, size_t size, uint64_t seed);

static inline uint64_t key_of_string(const char *text, uint64_t seed)
{
	return key_of_memory(text, strlen(text), seed);
}
