/* A hash table from 64-bit keys to pointers. A zeroed map is empty. Not thread-safe while it changes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map {
	struct map_slot *slots;
	size_t capacity, count;
};

/* NULL if @key is absent. */
void *map_get(const struct map *map, uint64_t key);

/* Add or replace. @value is not NULL. False when out of memory. */
bool map_put(struct map *map, uint64_t key, const void *value);

/* Leaves the map empty and usable. */
void map_free(struct map *map);
