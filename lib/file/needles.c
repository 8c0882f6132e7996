#include "file/needles.h"

enum {
	BLOCK = 64
};

bool needles_add(struct needles *needles, struct span bytes)
{
	bytes.data = arena_copy(&needles->arena, bytes.data, bytes.size);
	return bytes.data && vector_push(&needles->strings, bytes);
}

bool needles_add_offset(struct needles *needles, uint64_t offset, bool big_endian)
{
	uint8_t bytes[4];

	for (unsigned i = 0; i < sizeof(bytes); i++)
		bytes[big_endian ? sizeof(bytes) - 1 - i : i] = offset >> 8 * i;
	return needles_add(needles, (struct span){ bytes, sizeof(bytes) });
}

static unsigned pair_at(const uint8_t *at)
{
	return at[0] << 8 | at[1];
}

static int compare_pairs(const void *left, const void *right)
{
	return COMPARE(pair_at(((const struct span *)left)->data),
		       pair_at(((const struct span *)right)->data));
}

static bool has_pair(const struct needles *needles, unsigned pair)
{
	return needles->pair_bits[pair / 8] >> pair % 8 & 1;
}

void needles_make_ready(struct needles *needles)
{
	vector_sort(&needles->strings, compare_pairs);
	for (size_t i = 0; i < needles->strings.count; i++) {
		const uint8_t *start = needles->strings.items[i].data;
		unsigned pair = pair_at(start);

		if (has_pair(needles, pair))
			continue;
		needles->pair_bits[pair / 8] |= 1 << pair % 8;
		if (needles->pair_count < FEW_PAIRS)
			memcpy(needles->pairs[needles->pair_count], start, 2);
		needles->pair_count++;
	}
}

static bool starts_with_needle(const struct needles *needles, struct span rest)
{
	const struct span *strings = needles->strings.items;
	size_t low = 0, high = needles->strings.count;
	unsigned pair = pair_at(rest.data);

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (pair_at(strings[middle].data) < pair)
			low = middle + 1;
		else
			high = middle;
	}
	for (; low < needles->strings.count && pair_at(strings[low].data) == pair; low++)
		if (strings[low].size <= rest.size &&
		    strings[low].data[strings[low].size - 2] == rest.data[strings[low].size - 2] &&
		    !memcmp(strings[low].data, rest.data, strings[low].size))
			return true;
	return false;
}

/* Try each place from @start up to @end. The haystack has a byte at @end. */
static bool find_by_bitmap(const struct needles *needles, struct span haystack, size_t start, size_t end,
			   offset_list *found)
{
	for (size_t at = start; at < end; at++)
		if (unlikely(has_pair(needles, pair_at(haystack.data + at))) &&
		    starts_with_needle(needles, (struct span){ haystack.data + at, haystack.size - at }) &&
		    !vector_push(found, at))
			return false;
	return true;
}

/*
 * Define a function that gives the start of the first block from @at on in which one of the pairs starts, or
 * else @end. Those places get a byte of ones in @places. It is a macro since vectors of @width bytes are
 * another type for each width. Attributes follow.
 */
#define DEFINE_SKIP_BLOCKS(name, width, ...)                                                                 \
	__attribute__((__VA_ARGS__)) static size_t name(const struct needles *needles, const uint8_t *data,  \
							size_t at, size_t end, uint8_t places[BLOCK])        \
	{                                                                                                    \
		typedef uint8_t lanes __attribute__((vector_size(width), aligned(1), may_alias));            \
		typedef uint64_t words __attribute__((vector_size(width)));                                  \
		lanes firsts[FEW_PAIRS], seconds[FEW_PAIRS];                                                 \
                                                                                                             \
		for (size_t i = 0; i < needles->pair_count; i++) {                                           \
			firsts[i] = (lanes){ 0 } + needles->pairs[i][0];                                     \
			seconds[i] = (lanes){ 0 } + needles->pairs[i][1];                                    \
		}                                                                                            \
		for (uint64_t any = 0; at < end; at += BLOCK) {                                              \
			const lanes *here = (const lanes *)(data + at),                                      \
				    *next = (const lanes *)(data + at + 1);                                  \
			words matches[BLOCK / (width)] = { 0 }, all = { 0 };                                 \
                                                                                                             \
			__builtin_prefetch(data + at + 32 * (size_t)BLOCK);                                  \
			for (size_t i = 0; i < needles->pair_count; i++)                                     \
				for (size_t part = 0; part < BLOCK / (width); part++)                        \
					matches[part] |= (words)((here[part] == firsts[i]) &                 \
								 (next[part] == seconds[i]));                \
			for (size_t part = 0; part < BLOCK / (width); part++)                                \
				all |= matches[part];                                                        \
			for (size_t i = 0; i < (width) / sizeof(any); i++)                                   \
				any |= all[i];                                                               \
			if (any) {                                                                           \
				memcpy(places, matches, BLOCK);                                              \
				break;                                                                       \
			}                                                                                    \
		}                                                                                            \
		return at;                                                                                   \
	}

DEFINE_SKIP_BLOCKS(skip_blocks_by_16, 16, hot)
#ifdef __x86_64__
DEFINE_SKIP_BLOCKS(skip_blocks_by_32, 32, hot, target("avx2"))
#endif

static size_t skip_blocks(const struct needles *needles, const uint8_t *data, size_t at, size_t end,
			  uint8_t places[BLOCK])
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx2"))
		return skip_blocks_by_32(needles, data, at, end, places);
#endif
	return skip_blocks_by_16(needles, data, at, end, places);
}

static bool find_in_block(const struct needles *needles, struct span haystack, size_t start,
			  const uint8_t places[BLOCK], offset_list *found)
{
	for (size_t word = 0; word < BLOCK; word += 8) {
		for (uint64_t marks = load_unsigned(places + word, 8, false) & 0x0101010101010101; marks;
		     marks &= marks - 1) {
			size_t at = start + word + __builtin_ctzll(marks) / 8;

			if (starts_with_needle(needles,
					       (struct span){ haystack.data + at, haystack.size - at }) &&
			    !vector_push(found, at))
				return false;
		}
	}
	return true;
}

bool needles_find(const struct needles *needles, struct span haystack, offset_list *found)
{
	if (!needles->pair_count || haystack.size < 2)
		return true;

	size_t last = haystack.size - 1,
	       blocks_end = needles->pair_count <= FEW_PAIRS ? last - last % BLOCK : 0;

	for (size_t at = 0; at < blocks_end; at += BLOCK) {
		uint8_t places[BLOCK];

		at = skip_blocks(needles, haystack.data, at, blocks_end, places);
		if (at < blocks_end && !find_in_block(needles, haystack, at, places, found))
			return false;
	}
	return find_by_bitmap(needles, haystack, blocks_end, last, found);
}

void needles_free(struct needles *needles)
{
	vector_free(&needles->strings);
	arena_free(&needles->arena);
	memset(needles, 0, sizeof(*needles));
}
