/*
 * Finding any of a set of byte strings, fast enough for the 164 MB of a kernel's DIEs.
 *
 * Candidates are found by their first three bytes, 32 places at a time, by the method known as Teddy. Each
 * needle is put in one of eight buckets. For each half of each of those bytes, a table of 16 entries tells
 * which buckets have that value there. One instruction looks up 32 halves, and a place is a candidate if some
 * bucket passes all six lookups. So the time hardly depends on the number of needles. With very many, or
 * without such an instruction, each place is tried in a bitmap of their first two bytes.
 */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/vector.h"

enum {
	NEEDLE_PREFIX = 3
};

/* A zeroed set is empty. Once it is ready, any thread may search. */
struct needles {
	VECTOR(struct span) strings; /* sorted, once it is ready */
	struct arena arena;
	size_t pair_count;
	uint8_t low_buckets[NEEDLE_PREFIX][16], high_buckets[NEEDLE_PREFIX][16]; /* a bit for each */
	uint8_t pair_bits[65536 / 8];
};

typedef VECTOR(uint64_t) offset_list;

/* Add a copy of @bytes, of which there are two or more. These return false when out of memory. */
bool needles_add(struct needles *needles, struct span bytes);

/* Add a section offset as DWARF stores it. Of a 64-bit one, that is the low half. */
bool needles_add_offset(struct needles *needles, uint64_t offset, bool big_endian);

/* Call this after adding, before a search. */
void needles_make_ready(struct needles *needles);

/* Append the offsets in @haystack at which a needle starts, in order. */
bool needles_find(const struct needles *needles, struct span haystack, offset_list *found);

/* Leaves the set empty. */
void needles_free(struct needles *needles);
