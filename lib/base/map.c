#include "base/map.h"

#include <stdlib.h>

#include "base/pages.h"

struct map_slot {
	uint64_t key;
	const void *value;
};

static struct map_slot *find_slot(const struct map *map, uint64_t key)
{
	/* Fibonacci hashing: the top bits of the product depend on every bit of the key. */
	size_t index = (key * 0x9e3779b97f4a7c15) >> (64 - __builtin_ctzll(map->capacity));

	while (map->slots[index].value && map->slots[index].key != key)
		index = (index + 1) & (map->capacity - 1);
	return &map->slots[index];
}

void *map_get(const struct map *map, uint64_t key)
{
	return map->count ? (void *)find_slot(map, key)->value : NULL;
}

static bool grow(struct map *map)
{
	struct map grown = { .capacity = map->capacity ? 2 * map->capacity : 16, .count = map->count };

	grown.slots = pages_zalloc(grown.capacity * sizeof(*grown.slots));
	if (!grown.slots)
		return false;
	for (size_t i = 0; i < map->capacity; i++)
		if (map->slots[i].value)
			*find_slot(&grown, map->slots[i].key) = map->slots[i];
	free(map->slots);
	*map = grown;
	return true;
}

bool map_put(struct map *map, uint64_t key, const void *value)
{
	if (2 * map->count >= map->capacity && !grow(map))
		return false;

	struct map_slot *slot = find_slot(map, key);

	map->count += !slot->value;
	*slot = (struct map_slot){ key, value };
	return true;
}

void map_free(struct map *map)
{
	free(map->slots);
	*map = (struct map){ 0 };
}
