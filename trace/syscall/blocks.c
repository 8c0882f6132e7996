#include "syscall/blocks.h"

#include <errno.h>
#include <inttypes.h>

#include "base/out.h"
#include "syscall/records.h"

#define MAGIC "dwarves-stracer"

enum {
	MAGIC_LENGTH = sizeof(MAGIC) - 1,
	VERSION = 1,
	READ_STEP = 1 << 20,
};

struct block_header {
	uint32_t type, source;
	uint64_t size;
};

static struct dwarves_error *write_block(void *context, const struct block *block)
{
	const struct block_header header = { block->type, block->source, block->bytes.size };
	struct replacement *file = context;

	replacement_write(file, (struct span){ (const uint8_t *)&header, sizeof(header) });
	if (block->bytes.size)
		replacement_write(file, block->bytes);
	return file->failure ? error_from_errno(file->failure) : NULL;
}

struct block_sink blocks_start_file(struct replacement *file)
{
	uint8_t start[] = MAGIC;

	start[MAGIC_LENGTH] = VERSION;
	replacement_write(file, (struct span){ start, sizeof(start) });
	return (struct block_sink){ write_block, file };
}

bool is_trace_file(const char *path, struct span start)
{
	(void)path;
	return start.size >= MAGIC_LENGTH && memcmp(start.data, MAGIC, MAGIC_LENGTH) == 0;
}

static struct dwarves_error *read_start(FILE *stream)
{
	uint8_t start[MAGIC_LENGTH + 1];
	size_t size = fread(start, 1, sizeof(start), stream);

	if (ferror(stream))
		return error_from_errno(errno);
	if (size < sizeof(start) || !is_trace_file(NULL, (struct span){ start, size }))
		return error_new("not a file of stracer record");
	if (start[MAGIC_LENGTH] != VERSION)
		return error_with_code(DWARVES_ERROR_UNSUPPORTED,
				       "it is of version %u, and this release reads %u", start[MAGIC_LENGTH],
				       VERSION);
	if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
		return error_with_code(DWARVES_ERROR_UNSUPPORTED, "reading it takes a little-endian machine");
	return NULL;
}

/* By steps, so that a damaged size takes no more memory than the file has bytes. */
static void read_up_to(FILE *stream, uint64_t size, struct out *bytes)
{
	bytes->length = 0;
	while (bytes->length < size) {
		size_t step = min_u64(size - bytes->length, READ_STEP);
		char *room = out_make_room(bytes, step);
		size_t got = room ? fread(room, 1, step, stream) : 0;

		bytes->length += got;
		if (got < step)
			return;
	}
}

static size_t size_of_whole_records(struct span bytes)
{
	size_t at = 0;

	while (bytes.size - at >= sizeof(struct record)) {
		size_t size = load_unsigned(bytes.data + at, sizeof(uint16_t), false);

		if (!size || size > bytes.size - at)
			break;
		at += size;
	}
	return at;
}

struct dwarves_error *blocks_read(FILE *stream, const struct block_sink *sink)
{
	struct dwarves_error *error = read_start(stream);
	struct out bytes = { 0 };
	uint64_t offset = MAGIC_LENGTH + 1;

	while (!error) {
		struct block_header header = { 0 };
		size_t header_size = fread(&header, 1, sizeof(header), stream);

		read_up_to(stream, header_size == sizeof(header) ? header.size : 0, &bytes);
		offset += header_size + bytes.length;

		struct block block = { header.type, header.source, { (uint8_t *)bytes.text, bytes.length } };
		bool is_cut = header_size < sizeof(header) || bytes.length < header.size;

		if (is_cut)
			block.bytes.size = size_of_whole_records(block.bytes);
		if (bytes.failure || ferror(stream))
			error = bytes.failure ? error_no_memory() : error_from_errno(errno);
		else if (!is_cut || block.type == BLOCK_RECORDS)
			error = sink->take(sink->context, &block);
		if (!error && is_cut)
			error = error_new("the file is cut short at byte %" PRIu64, offset);
		if (!error && block.type == BLOCK_END) {
			if (getc(stream) != EOF)
				error = error_new("other bytes follow the trace, from byte %" PRIu64, offset);
			break;
		}
	}
	out_discard(&bytes);
	return error;
}
