#include "patch/pool.h"

#include <errno.h>
#include <limits.h>

#include "base/hash.h"

void *pool_alloc(struct pool *pool, size_t size)
{
	void *memory = arena_zalloc(&pool->arena, size);

	pool_require(pool, memory);
	return memory;
}

const char *pool_format(struct pool *pool, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	int length = vsnprintf(NULL, 0, format, arguments);
	char *text = pool_require(pool, length >= 0) ? pool_alloc(pool, (size_t)length + 1) : NULL;

	va_end(arguments);
	if (!text)
		return "";
	va_start(arguments, format);
	vsnprintf(text, (size_t)length + 1, format, arguments);
	va_end(arguments);
	return text;
}

const char *pool_text(struct pool *pool, const char *start, size_t length)
{
	char *text = pool_alloc(pool, length + 1);

	return text ? memcpy(text, start, length) : "";
}

const char *pool_keep(struct pool *pool, struct out *out)
{
	const char *text = out_peek(out);

	text = pool_require(pool, !out->failure) ? pool_text(pool, text, out->length) : "";
	out_discard(out);
	*out = (struct out){ 0 };
	return text;
}

bool pool_grow(struct pool *pool, void *items_address, size_t *capacity, size_t item_size)
{
	size_t wanted = *capacity ? 2 * *capacity : 4;
	void *larger = arena_alloc(&pool->arena, wanted * item_size), *items;

	if (!pool_require(pool, larger))
		return false;
	memcpy(&items, items_address, sizeof(items));
	if (*capacity)
		memcpy(larger, items, *capacity * item_size);
	memcpy(items_address, &larger, sizeof(larger));
	*capacity = wanted;
	return true;
}

const char *pool_absorb(struct pool *pool, struct dwarves_error *error)
{
	const char *message = pool_format(pool, "%s", error->message);

	pool_require(pool, error->code != DWARVES_ERROR_NO_MEMORY && error->errno_value != ENOMEM);
	error_free(error);
	return message;
}

const char *pool_real_path(struct pool *pool, const char *path)
{
	char real[PATH_MAX];

	if (realpath(path, real))
		return pool_text(pool, real, strlen(real));
	pool_require(pool, errno != ENOMEM);
	return NULL;
}

const char *pool_join(struct pool *pool, const char *directory, const char *path)
{
	return *path == '/' ? path : pool_format(pool, "%s/%s", directory, path);
}

uint64_t key_of_memory(const void *bytes, size_t size, uint64_t seed)
{
	return XXH3_64bits_withSeed(bytes, size, seed);
}
