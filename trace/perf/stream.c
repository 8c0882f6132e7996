#include "perf/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd_errors.h>

enum {
	WINDOW_SIZE = 256 << 10
};

static size_t window_length(const struct window *window)
{
	return window->end - window->start;
}

/* Move what is left to the front. False when out of memory. */
static bool window_make_room(struct window *window)
{
	if (!window->bytes && !(window->bytes = malloc(WINDOW_SIZE)))
		return false;
	memmove(window->bytes, window->bytes + window->start, window_length(window));
	window->end -= window->start;
	window->start = 0;
	return true;
}

static struct span window_front(const struct window *window, size_t size)
{
	return (struct span){ window->bytes + window->start, min_u64(size, window_length(window)) };
}

struct dwarves_error *stream_peek(struct stream *stream, size_t size, struct span *out)
{
	struct window *window = &stream->window;

	while (window_length(window) < size) {
		if (!window_make_room(window))
			return error_no_memory();

		size_t wanted = min_u64(WINDOW_SIZE, stream->limit - stream->offset) - window->end;
		ssize_t got = wanted ? read(stream->descriptor, window->bytes + window->end, wanted) : 0;

		if (got < 0 && errno != EINTR)
			return error_from_errno(errno);
		if (!got)
			break;
		if (got > 0)
			window->end += got;
	}
	*out = window_front(window, size);
	return NULL;
}

void stream_free(struct stream *stream)
{
	free(stream->window.bytes);
}

struct dwarves_error *inflater_feed(struct inflater *inflater, struct span piece)
{
	if (!inflater->decoder && !(inflater->decoder = ZSTD_createDStream()))
		return error_no_memory();
	inflater->piece = (ZSTD_inBuffer){ .src = piece.data, .size = piece.size };
	return NULL;
}

struct dwarves_error *inflater_peek(struct inflater *inflater, size_t size, struct span *out)
{
	struct window *window = &inflater->window;

	while (window_length(window) < size) {
		if (!window_make_room(window))
			return error_no_memory();

		ZSTD_outBuffer room = { .dst = window->bytes, .size = WINDOW_SIZE, .pos = window->end };
		size_t consumed = inflater->piece.pos;
		size_t result = ZSTD_decompressStream(inflater->decoder, &room, &inflater->piece);

		if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
			return error_no_memory();
		if (ZSTD_isError(result))
			return error_new("compressed data is damaged (%s)", ZSTD_getErrorName(result));
		if (room.pos == window->end && consumed == inflater->piece.pos)
			break;
		window->end = room.pos;
	}
	*out = window_front(window, size);
	return NULL;
}

void inflater_free(struct inflater *inflater)
{
	ZSTD_freeDStream(inflater->decoder);
	free(inflater->window.bytes);
}
