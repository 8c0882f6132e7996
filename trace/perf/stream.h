/* The bytes that records are cut from: those of a descriptor, and those that a zstd stream inflates to. */
#pragma once

#include <zstd.h>

#include "base/cursor.h"
#include "base/error.h"

struct window {
	uint8_t *bytes;
	size_t start, end;
};

/* Set the first three fields, and leave the rest zero. */
struct stream {
	int descriptor;
	uint64_t offset; /* of the window's start, in the file */
	uint64_t limit;	 /* the offset at which it ends, if the descriptor does not before */
	struct window window;
};

/* The next @size bytes, at most a record's, or fewer at the end. They last until the next peek. */
struct dwarves_error *stream_peek(struct stream *stream, size_t size, struct span *out);

/* Step over bytes that were peeked at. */
static inline void stream_advance(struct stream *stream, size_t size)
{
	stream->window.start += size;
	stream->offset += size;
}

void stream_free(struct stream *stream);

/* The compressed records of a file are pieces of one stream, whose own records may straddle them. */
struct inflater {
	ZSTD_DStream *decoder;
	ZSTD_inBuffer piece;
	struct window window;
};

/* @piece must last until inflater_peek() gives too few bytes. */
struct dwarves_error *inflater_feed(struct inflater *inflater, struct span piece);

/* Like stream_peek(). Fewer bytes mean that the next piece is needed. */
struct dwarves_error *inflater_peek(struct inflater *inflater, size_t size, struct span *out);

void inflater_free(struct inflater *inflater);
