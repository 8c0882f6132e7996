/*
 * Checked reading of input bytes. A read past the end yields zero and sets `overrun`, which stays set, so
 * that callers can read a whole record and check once.
 */
#pragma once

#include <string.h>

#include "base/util.h"

struct span {
	const uint8_t *data;
	size_t size;
};

struct cursor {
	const uint8_t *at, *end;
	bool big_endian, overrun;
};

/* The unsigned number in the @size (at most 8) bytes at @at, which the caller has checked. */
static ALWAYS_INLINE uint64_t load_unsigned(const uint8_t *at, unsigned size, bool big_endian)
{
	const bool host_is_big = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
	uint64_t value = 0;

	memcpy(&value, at, size);
	if (big_endian != host_is_big)
		value = __builtin_bswap64(value);
	return big_endian && size ? value >> (64 - 8 * size) : value;
}

static inline struct cursor cursor_at(struct span span, uint64_t offset, bool big_endian)
{
	if (!span.data || offset > span.size)
		return (struct cursor){ .overrun = true };
	return (struct cursor){ span.data + offset, span.data + span.size, big_endian, false };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return cursor->end - cursor->at;
}

static inline bool cursor_skip(struct cursor *cursor, uint64_t size)
{
	if (unlikely(size > cursor_left(cursor) || !cursor->at)) {
		cursor->at = cursor->end;
		cursor->overrun = true;
		return false;
	}
	cursor->at += size;
	return true;
}

static ALWAYS_INLINE uint64_t cursor_unsigned(struct cursor *cursor, unsigned size)
{
	const uint8_t *at = cursor->at;

	return cursor_skip(cursor, size) && at ? load_unsigned(at, size, cursor->big_endian) : 0;
}

static ALWAYS_INLINE uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;

	for (uint64_t shift = 0; likely(cursor->at < cursor->end);) {
		uint8_t byte = *cursor->at++;

		if (shift < 64)
			value |= (uint64_t)(byte & 0x7f) << shift;
		shift += 7;
		if (!(byte & 0x80))
			return is_signed && (byte & 0x40) && shift < 64 ? value | UINT64_MAX << shift : value;
	}
	cursor->overrun = true;
	return 0;
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
	return cursor_leb128(cursor, false);
}

static inline int64_t cursor_sleb(struct cursor *cursor)
{
	return (int64_t)cursor_leb128(cursor, true);
}

/* A string that ends inside the bounds; "" on overrun. */
static inline const char *cursor_string(struct cursor *cursor)
{
	const uint8_t *start = cursor->at;
	const uint8_t *terminator = cursor_left(cursor) ? memchr(start, 0, cursor_left(cursor)) : NULL;

	return cursor_skip(cursor, terminator ? (uint64_t)(terminator + 1 - start) : UINT64_MAX)
		       ? (const char *)start
		       : "";
}
