/*
 * Where an access through a pointer lands.
 *
 *	struct flow { long key; int hits[4]; };		24 bytes
 *
 *	offset	stride
 *	12	0	hits[]		p->hits[1]
 *	8	4	hits[]		p->hits[i]
 *	24	24	key		p[i + 1].key
 *	24	0	nothing		p[1].key looks just like a cast to a larger struct
 *	0	4	nothing		it may be any member
 */
#pragma once

#include "heat/types/shapes.h"

/* It points to `offset` plus some multiple of `stride`, which may be 0, from the start of a `shape`. */
struct pointer {
	const struct shape *shape;
	int64_t offset;
	uint64_t stride;
	bool is_start_unknown; /* the multiple may never be 0, as it is in the first round of a loop */
};

/* How well an access suits what it lands on. */
enum fit {
	FIT_NONE,
	FIT_STORAGE, /* an array of bytes, accessed as something wider */
	FIT_PARTIAL, /* a part of a member, or that and more */
	FIT_EXACT,
};

enum {
	MOST_RECORDS = 24
};

struct landing {
	enum fit fit;
	enum heat_reason failure; /* with FIT_NONE */
	bool is_indexed;	  /* an array in a record took up the stride */
	/* All the records that have the byte, outermost first, each with the byte's offset in it. */
	struct pointer records[MOST_RECORDS];
	size_t record_count;
	const struct shape *loaded; /* the pointer that the access reads as a whole, or NULL */
};

/* A @width of 0 asks about the first byte alone. */
void land(struct heat_types *types, struct pointer pointer, unsigned width, struct landing *out);

/* Whether @record is among those of @landing, with the same offset. */
bool landing_has(struct heat_types *types, const struct landing *landing, struct pointer record);

/* The member that an access lands on, for one of the records of a landing. NULL if there is none. */
const struct heat_member *member_at(struct heat_types *types, struct pointer record, unsigned width);

static inline uint64_t common_stride(uint64_t a, uint64_t b)
{
	while (b) {
		uint64_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

static inline uint64_t magnitude(int64_t number)
{
	return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

/* Addresses wrap around. */
static inline int64_t wrapping_sum(int64_t a, int64_t b)
{
	return (int64_t)((uint64_t)a + (uint64_t)b);
}

static inline int64_t wrapping_product(int64_t a, int64_t b)
{
	return (int64_t)((uint64_t)a * (uint64_t)b);
}

static inline int64_t wrapping_difference(int64_t a, int64_t b)
{
	return (int64_t)((uint64_t)a - (uint64_t)b);
}
