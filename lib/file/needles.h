/*
 * Finding any of a set of byte strings, fast enough for the 164 MB of a kernel's DIEs.
 *
 * Candidates are found by their first two bytes: 64 places at a time with vector instructions while there are
 * few such pairs, as is usual, and otherwise through a bitmap of the pairs.
 */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/vector.h"

enum {
	FEW_PAIRS = 16
};

/* A zeroed set is empty. Once it is ready, any thread may search. */
struct needles {
	VECTOR(struct span) strings; /* sorted, once it is ready */
	struct arena arena;
	uint8_t pairs[FEW_PAIRS][2];
	size_t pair_count; /* may be more than FEW_PAIRS */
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
