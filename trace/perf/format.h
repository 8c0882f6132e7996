/* The numbers of perf.data that the kernel's headers do not have, or only recent ones. */
#pragma once

#include "base/out.h"
#include "perf/record.h"

#define PERF_MAGIC 0x32454c4946524550 /* "PERFILE2" in little-endian order */
#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

enum {
	PIPE_HEADER_SIZE = 16,
	OLD_FILE_HEADER_SIZE = 72,
	FILE_HEADER_SIZE = 104,
	FEATURE_BITS = 256,
	SECTION_ENTRY_SIZE = 16, /* an offset and a size */
	RECORD_HEADER_SIZE = 8,
	LONGEST_RECORD = UINT16_MAX,
	ATTR_FLAGS_OFFSET = 40,
	MISC_BUILD_ID_HAS_SIZE = 1 << 15,
	BRANCH_HAS_COUNTERS = 1 << 19, /* in branch_sample_type, since Linux 6.8 */
};

/* Records that the recorder writes, and not the kernel. */
enum {
	RECORD_ATTR = 64,
	RECORD_EVENT_TYPE = 65,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
};

enum feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_IDS = 2,
	FEATURE_HOST = 3,
	FEATURE_KERNEL_RELEASE = 4,
	FEATURE_VERSION = 5,
	FEATURE_ARCH = 6,
	FEATURE_CPU_COUNT = 7,
	FEATURE_CPU = 8,
	FEATURE_COMMAND = 11,
	FEATURE_EVENT_NAMES = 12,
	FEATURE_CACHES = 20,
	FEATURE_DIRECTORY = 24,
};

/* A record as it is stored. */
struct raw_record {
	uint32_t type;
	uint16_t misc;
	struct span whole;
	struct cursor body;
};

/* The caller has checked that all of the record is there, and that it is no shorter than its header. */
static inline struct raw_record raw_record_at(const uint8_t *bytes, bool is_big_endian)
{
	struct span whole = { bytes, load_unsigned(bytes + 6, 2, is_big_endian) };

	return (struct raw_record){ .type = load_unsigned(bytes, 4, is_big_endian),
				    .misc = load_unsigned(bytes + 4, 2, is_big_endian),
				    .whole = whole,
				    .body = cursor_at(whole, RECORD_HEADER_SIZE, is_big_endian) };
}

static inline size_t raw_record_size(const uint8_t *header, bool is_big_endian)
{
	return load_unsigned(header + 6, 2, is_big_endian);
}

/* The next @count items of @size bytes; empty on overrun. */
static inline struct span cursor_items(struct cursor *cursor, uint64_t count, uint64_t size)
{
	const uint8_t *start = cursor->at;
	uint64_t total;

	if (__builtin_mul_overflow(count, size, &total))
		total = UINT64_MAX;
	return cursor_skip(cursor, total) ? (struct span){ start, total } : (struct span){ 0 };
}

/* These write in this machine's byte order. */
static inline void out_u32(struct out *out, uint32_t value)
{
	out_bytes(out, (const char *)&value, sizeof(value));
}

static inline void out_u64(struct out *out, uint64_t value)
{
	out_bytes(out, (const char *)&value, sizeof(value));
}

/* Each sample needs several of these, and gcc calls a function for the built-in unless -mpopcnt is given. */
static inline unsigned count_bits(uint64_t word)
{
	word -= word >> 1 & 0x5555555555555555;
	word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
	return ((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}
