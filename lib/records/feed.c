#include "records/feed.h"

#include <errno.h>
#include <inttypes.h>

#include "base/error.h"
#include "base/util.h"

#define LARGEST_RECORD (UINT64_C(256) << 20)

static size_t take(struct feed *feed, void *to, size_t size)
{
	size_t taken = fread(to, 1, size, feed->stream);

	feed->position += taken;
	return taken;
}

struct dwarves_error *feed_seek(struct feed *feed, uint64_t position)
{
	/* Seeking past the end succeeds, so the byte before the goal is read. */
	uint64_t before = position - (position != 0);
	char block[4096];

	if (position > INT64_MAX)
		return error_new("there is no byte %" PRIu64, position);
	if (position != feed->position &&
	    fseeko(feed->stream, (off_t)(before - feed->position), SEEK_CUR) == 0)
		feed->position = before;
	if (position < feed->position)
		return error_new("cannot go back to byte %" PRIu64 " in a pipe: save the data in a file",
				 position);
	while (feed->position < position)
		if (!take(feed, block, min_u64(sizeof(block), position - feed->position)))
			return ferror(feed->stream)
				       ? error_from_errno(errno)
				       : error_new("the data ends before byte %" PRIu64, position);
	return NULL;
}

bool feed_has_more(struct feed *feed)
{
	if (feed->end != FEED_NO_END)
		return feed->position < feed->end;

	int next = getc(feed->stream);

	return next == EOF ? ferror(feed->stream) : ungetc(next, feed->stream) != EOF;
}

struct dwarves_error *feed_fill(struct feed *feed, byte_vector *bytes, uint64_t size)
{
	uint64_t room = feed->end - feed->position + bytes->count;

	if (size > room)
		return error_new("it has %" PRIu64 " bytes, but the range ends after %" PRIu64, size, room);
	if (size > LARGEST_RECORD)
		return error_new("it has %" PRIu64 " bytes, and the limit is 256 MiB", size);
	/* Memory is taken as the data arrives, since the size may be nonsense. */
	while (bytes->count < size) {
		size_t wanted = min_u64(size - bytes->count, 1 << 16);

		if (!vector_reserve(bytes, bytes->count + wanted))
			return error_no_memory();

		size_t taken = take(feed, bytes->items + bytes->count, wanted);

		bytes->count += taken;
		if (taken < wanted)
			return ferror(feed->stream)
				       ? error_from_errno(errno)
				       : error_new("it has %" PRIu64 " bytes, but the data ends after %zu",
						   size, bytes->count);
	}
	return NULL;
}
