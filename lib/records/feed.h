/* The stream that records come from, which may be a pipe. */
#pragma once

#include "base/vector.h"
#include "dwarves.h"

#define FEED_NO_END UINT64_MAX

typedef VECTOR(unsigned char) byte_vector;

struct feed {
	FILE *stream;
	uint64_t position;
	uint64_t end; /* of the part that is wanted, or FEED_NO_END */
};

struct dwarves_error *feed_seek(struct feed *feed, uint64_t position);

/* False after the last wanted byte. Where data is missing or unreadable, it is for feed_fill() to say so. */
bool feed_has_more(struct feed *feed);

/* Read on until @bytes, which holds the start of a record, has @size of them. */
struct dwarves_error *feed_fill(struct feed *feed, byte_vector *bytes, uint64_t size);
