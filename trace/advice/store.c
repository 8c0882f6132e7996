#include "advice/store.h"

#include "base/hash.h"

void *store_alloc(struct store *store, size_t size)
{
	void *memory = arena_zalloc(&store->arena, size);

	store->has_failed |= !memory;
	return memory;
}

const char *store_keep(struct store *store, struct out *out)
{
	const char *text = out_keep(out, &store->arena);

	out_discard(out);
	store->has_failed |= !text;
	return text ?: "";
}

const char *store_text(struct store *store, const char *text)
{
	const char *copy = arena_copy(&store->arena, text, strlen(text) + 1);

	store->has_failed |= !copy;
	return copy ?: "";
}

bool store_grow(struct store *store, void *items_address, size_t *capacity, size_t item_size)
{
	size_t wanted = *capacity ? 2 * *capacity : 2;
	void *items = store_alloc(store, wanted * item_size), *old;

	if (!items)
		return false;
	memcpy(&old, items_address, sizeof(old));
	if (old)
		memcpy(items, old, *capacity * item_size);
	memcpy(items_address, &items, sizeof(items));
	*capacity = wanted;
	return true;
}

void *store_entry(struct store *store, struct map *map, uint64_t key, size_t size, bool *is_new)
{
	void *entry = map_get(map, key);

	if (is_new)
		*is_new = !entry;
	if (entry)
		return entry;
	entry = store_alloc(store, size);
	if (entry && map_put(map, key, entry))
		return entry;
	store->has_failed = true;
	return NULL;
}

uint64_t key_of_pair(uint64_t first, uint64_t second)
{
	const uint64_t both[] = { first, second };

	return XXH3_64bits(both, sizeof(both));
}

uint64_t key_of_text(const char *text, uint64_t seed)
{
	return XXH3_64bits_withSeed(text, strlen(text), seed);
}
