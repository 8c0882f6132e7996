/* Maps whose values are type numbers or string offsets. 0 stands for absence. */
#pragma once

#include <string.h>

#include "base/hash.h"
#include "base/map.h"

static inline uint32_t map_get_number(const struct map *map, uint64_t key)
{
	return (uintptr_t)map_get(map, key);
}

static inline bool map_put_number(struct map *map, uint64_t key, uint32_t number)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is never followed. */
	return !number || map_put(map, key, (const void *)(uintptr_t)number);
}

/* The key for a name that is not interned. */
static inline uint64_t name_key(const char *name, size_t length)
{
	return hash_bytes(name, length).low;
}
