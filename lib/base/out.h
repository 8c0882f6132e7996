/* Writing text, to a stream or to memory. A failure is remembered, and reported once by out_finish(). */
#pragma once

#include <string.h>

#include "base/error.h"
#include "base/util.h"

/* Start with `{ .stream = ... }`, or zeroed to gather the text in memory. */
struct out {
	FILE *stream;
	char *text; /* not yet written to the stream; not terminated */
	size_t length, capacity;
	uint64_t written; /* to the stream so far */
	int failure;	  /* an errno value */
	char last_written;
};

/* Where the next @size bytes go, or NULL after a failure. */
char *out_make_room(struct out *out, size_t size);

static inline void out_bytes(struct out *out, const char *bytes, size_t size)
{
	char *room = size < out->capacity - out->length && out->text ? out->text + out->length
								     : out_make_room(out, size);

	if (likely(room)) {
		memcpy(room, bytes, size);
		out->length += size;
	}
}

static inline void out_text(struct out *out, const char *text)
{
	out_bytes(out, text, strlen(text));
}

static inline void out_char(struct out *out, char character)
{
	out_bytes(out, &character, 1);
}

/* How many bytes have gone through @out. */
static inline uint64_t out_position(const struct out *out)
{
	return out->written + out->length;
}

/* The last byte that went through @out, or 0. */
static inline char out_last(const struct out *out)
{
	if (!out->length)
		return out->last_written;
	return out->text[out->length - 1];
}

void out_repeat(struct out *out, char character, size_t count);

/* A number, right-aligned in at least @width columns. */
void out_decimal(struct out *out, uint64_t value, unsigned width);

void out_format(struct out *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* "1 byte", "2 bytes". */
void out_count(struct out *out, uint64_t count, const char *noun);

/* A name from the input, escaped so that it cannot break a line or a comment, or steer a terminal. */
void out_name(struct out *out, const char *name);

/* The same for text outside C, where the slash and star of a glob may stay. */
void out_printable(struct out *out, const char *text);

/* The same between single quotes. */
void out_quoted_name(struct out *out, const char *name);

/* A JSON string with its quotes, or null for NULL. Bytes that are not UTF-8 become U+FFFD. */
void out_json_string(struct out *out, const char *text);

/* The text gathered in memory so far, terminated; "" after a failure. It lasts until the next write. */
const char *out_peek(struct out *out);

struct arena;

/* A copy of that text in @arena; NULL after a failure, or when out of memory. */
char *out_keep(struct out *out, struct arena *arena);

/*
 * A stream whose bytes go to @out, for functions that print to one; NULL when out of memory. After fclose(),
 * the failure of @out tells whether all arrived. open_memstream() can lose its text in silence instead.
 */
FILE *out_open_stream(struct out *out);

/* Hand what is pending to the stream, if there is one. */
void out_flush(struct out *out);

/* Free, when what was written no longer matters. */
void out_discard(struct out *out);

/* Flush and free. */
struct dwarves_error *out_finish(struct out *out);
