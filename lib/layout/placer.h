/*
 * Laying out members one after another, as the compiler does. Both the check that we understand a layout and
 * every piece of advice go through here.
 */
#pragma once

#include "base/vector.h"
#include "layout/layout.h"

struct placed {
	const struct member *member;
	uint64_t offset;
};

/* Start with the holder, and perhaps a pack. */
struct placer {
	const struct dwarves_type *holder;
	uint32_t pack; /* as in #pragma pack; 0 for none */

	uint64_t next_bit; /* where the data so far ends */
	uint64_t extent;   /* in bits; an empty class can reach past the data */
	uint32_t alignment;

	/* Two empty classes of one type may not share an address. These are the members that could. */
	VECTOR(struct placed) weightless, holding_empty;
	uint64_t steps;
	bool gave_up, out_of_memory;
};

struct shape placer_shape(const struct placer *placer, const struct member *member);

/* The bit at which the compiler would put @member next. */
uint64_t placer_propose(struct placer *placer, const struct member *member);

void placer_put(struct placer *placer, const struct member *member, uint64_t bit_offset);

/* The size in bytes of the holder if it ended here and had @alignment. */
uint64_t placer_size(const struct placer *placer, uint64_t alignment);

/* False if memory ran out on the way. */
bool placer_finish(struct placer *placer);
