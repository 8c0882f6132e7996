#include "file/needles.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "base/bisect.h"

enum {
	BLOCK = 64,
	BUCKETS = 8,
	/* With more first pairs of bytes, most places would be candidates. */
	MOST_BUCKETED_PAIRS = 96,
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

static void put_in_bucket(struct needles *needles, struct span needle, unsigned bucket)
{
	for (size_t i = 0; i < NEEDLE_PREFIX; i++) {
		for (unsigned half = 0; half < 16; half++) {
			bool takes_any = i >= needle.size;

			needles->low_buckets[i][half] |= (takes_any || needle.data[i] % 16 == half) << bucket;
			needles->high_buckets[i][half] |= (takes_any || needle.data[i] / 16 == half)
							  << bucket;
		}
	}
}

void needles_make_ready(struct needles *needles)
{
	vector_sort(&needles->strings, compare_pairs);
	needles->pair_count = 0;
	memset(needles->low_buckets, 0, sizeof(needles->low_buckets));
	memset(needles->high_buckets, 0, sizeof(needles->high_buckets));
	for (size_t i = 0; i < needles->strings.count; i++) {
		const struct span *needle = &needles->strings.items[i];
		unsigned pair = pair_at(needle->data);

		needles->pair_count += !i || pair != pair_at(needle[-1].data);
		needles->pair_bits[pair / 8] |= 1 << pair % 8;
		put_in_bucket(needles, *needle, needles->pair_count % BUCKETS);
	}
}

static bool starts_with_needle(const struct needles *needles, struct span rest)
{
	const struct span *strings = needles->strings.items;
	unsigned pair = pair_at(rest.data);
	size_t low = BISECT(i, 0, needles->strings.count, pair_at(strings[i].data) < pair);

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
 * skip_blocks() gives the start of the first block from @at on that has a candidate, or else @end. Each such
 * place of the block gets a bit in *@places.
 */
#if defined(__x86_64__)

static bool can_skip_blocks(void)
{
	return __builtin_cpu_supports("avx2");
}

__attribute__((target("avx2"))) static ALWAYS_INLINE __m256i look_up(const uint8_t table[16], __m256i halves)
{
	return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table)),
				   halves & _mm256_set1_epi8(15));
}

__attribute__((target("avx2"))) static ALWAYS_INLINE __m256i buckets_of(const struct needles *needles,
									const uint8_t *data, size_t index)
{
	__m256i bytes = _mm256_loadu_si256((const __m256i *)(data + index));

	return look_up(needles->low_buckets[index], bytes) &
	       look_up(needles->high_buckets[index], _mm256_srli_epi16(bytes, 4));
}

__attribute__((target("avx2"))) static ALWAYS_INLINE uint32_t candidates(const struct needles *needles,
									 const uint8_t *data)
{
	__m256i buckets =
		buckets_of(needles, data, 0) & buckets_of(needles, data, 1) & buckets_of(needles, data, 2);

	return ~_mm256_movemask_epi8(_mm256_cmpeq_epi8(buckets, _mm256_setzero_si256()));
}

__attribute__((target("avx2"), hot)) static size_t
skip_blocks(const struct needles *needles, const uint8_t *data, size_t at, size_t end, uint64_t *places)
{
	uint64_t found = 0;

	for (; at < end; at += BLOCK) {
		__builtin_prefetch(data + at + 32 * (size_t)BLOCK);
		found = candidates(needles, data + at) | (uint64_t)candidates(needles, data + at + 32) << 32;
		if (found)
			break;
	}
	*places = found;
	return at;
}

#elif defined(__aarch64__)

static bool can_skip_blocks(void)
{
	return true;
}

static ALWAYS_INLINE uint8x16_t buckets_of(const struct needles *needles, const uint8_t *data, size_t index)
{
	uint8x16_t bytes = vld1q_u8(data + index);

	return vqtbl1q_u8(vld1q_u8(needles->low_buckets[index]), bytes & vdupq_n_u8(15)) &
	       vqtbl1q_u8(vld1q_u8(needles->high_buckets[index]), vshrq_n_u8(bytes, 4));
}

static size_t skip_blocks(const struct needles *needles, const uint8_t *data, size_t at, size_t end,
			  uint64_t *places)
{
	for (*places = 0; at < end; at += BLOCK) {
		for (size_t part = 0; part < BLOCK; part += 16) {
			const uint8_t *here = data + at + part;
			uint8x16_t buckets = buckets_of(needles, here, 0) & buckets_of(needles, here, 1) &
					     buckets_of(needles, here, 2);

			if (likely(!vmaxvq_u8(buckets)))
				continue;
			for (size_t i = 0; i < 16; i++)
				*places |= (uint64_t)(buckets[i] != 0) << (part + i);
		}
		if (*places)
			break;
	}
	return at;
}

#endif

bool needles_find(const struct needles *needles, struct span haystack, offset_list *found)
{
	if (!needles->pair_count || haystack.size < 2)
		return true;

	size_t blocks_end = 0;

#if defined(__x86_64__) || defined(__aarch64__)
	if (needles->pair_count <= MOST_BUCKETED_PAIRS && can_skip_blocks())
		blocks_end = (haystack.size - (NEEDLE_PREFIX - 1)) / BLOCK * BLOCK;
	for (size_t start = 0; start < blocks_end; start += BLOCK) {
		uint64_t places;

		for (start = skip_blocks(needles, haystack.data, start, blocks_end, &places); places;
		     places &= places - 1) {
			size_t at = start + __builtin_ctzll(places);

			if (!find_by_bitmap(needles, haystack, at, at + 1, found))
				return false;
		}
	}
#endif
	return find_by_bitmap(needles, haystack, blocks_end, haystack.size - 1, found);
}

void needles_free(struct needles *needles)
{
	vector_free(&needles->strings);
	arena_free(&needles->arena);
	memset(needles, 0, sizeof(*needles));
}
