#include "elf/inflate.h"

#include <libdeflate.h>
#include <lzma.h>
#include <stdlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
	/* Debug info shrinks 3 to 20 times. Small files get room for a very repetitive section. */
	MOST_RATIO = 200,
	FREE_ALLOWANCE = 64 << 20,
	USUAL_RATIO = 16,
	XZ_MEMORY_LIMIT = 256 << 20, /* xz -9 needs 65 MiB */
};

enum outcome {
	DECODED,
	NO_ROOM,
	DAMAGED,
	NO_MEMORY
};

/* A decoder reads one stream, and on success moves both positions past it. */
struct transfer {
	struct span in;
	uint8_t *out;
	size_t capacity;
	size_t consumed, produced;
};

static struct span unread(const struct transfer *transfer)
{
	return (struct span){ transfer->in.data + transfer->consumed,
			      transfer->in.size - transfer->consumed };
}

static enum outcome decode_deflate(struct transfer *transfer, bool is_gzip)
{
	struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
	struct span in = unread(transfer);
	size_t consumed, produced;

	if (!decompressor)
		return NO_MEMORY;

	enum libdeflate_result result =
		(is_gzip ? libdeflate_gzip_decompress_ex : libdeflate_zlib_decompress_ex)(
			decompressor, in.data, in.size, transfer->out + transfer->produced,
			transfer->capacity - transfer->produced, &consumed, &produced);

	libdeflate_free_decompressor(decompressor);
	if (result != LIBDEFLATE_SUCCESS)
		return result == LIBDEFLATE_INSUFFICIENT_SPACE ? NO_ROOM : DAMAGED;
	transfer->consumed += consumed;
	transfer->produced += produced;
	return DECODED;
}

static enum outcome decode_zstd(struct transfer *transfer)
{
	struct span in = unread(transfer);
	size_t consumed = ZSTD_findFrameCompressedSize(in.data, in.size);

	if (ZSTD_isError(consumed))
		return DAMAGED;

	size_t produced = ZSTD_decompress(transfer->out + transfer->produced,
					  transfer->capacity - transfer->produced, in.data, consumed);

	if (ZSTD_getErrorCode(produced) == ZSTD_error_memory_allocation)
		return NO_MEMORY;
	if (ZSTD_isError(produced))
		return ZSTD_getErrorCode(produced) == ZSTD_error_dstSize_tooSmall ? NO_ROOM : DAMAGED;
	transfer->consumed += consumed;
	transfer->produced += produced;
	return DECODED;
}

/* Not lzma_stream_buffer_decode(), which in xz 5.4 takes truncated input for a lack of room. */
static enum outcome decode_xz(struct transfer *transfer)
{
	struct span in = unread(transfer);
	lzma_stream stream = { .next_in = in.data,
			       .avail_in = in.size,
			       .next_out = transfer->out + transfer->produced,
			       .avail_out = transfer->capacity - transfer->produced };
	lzma_ret result = lzma_stream_decoder(&stream, XZ_MEMORY_LIMIT, 0);

	while (result == LZMA_OK)
		result = lzma_code(&stream, LZMA_FINISH);
	lzma_end(&stream);
	if (result == LZMA_MEM_ERROR || result == LZMA_MEMLIMIT_ERROR)
		return NO_MEMORY;
	if (result != LZMA_STREAM_END)
		return result == LZMA_BUF_ERROR && !stream.avail_out ? NO_ROOM : DAMAGED;
	transfer->consumed += stream.total_in;
	transfer->produced += stream.total_out;
	return DECODED;
}

/* Streams may follow each other. After NO_ROOM, a call with more capacity resumes at the one that failed. */
static enum outcome decode_streams(enum format format, struct transfer *transfer)
{
	enum outcome outcome;

	do {
		if (format == FORMAT_XZ)
			outcome = decode_xz(transfer);
		else if (format == FORMAT_ZSTD)
			outcome = decode_zstd(transfer);
		else
			outcome = decode_deflate(transfer, format == FORMAT_GZIP);
	} while (outcome == DECODED && format_of(unread(transfer)) == format);
	return outcome;
}

static struct dwarves_error *refuse_outcome(enum outcome outcome)
{
	if (outcome == NO_MEMORY)
		return error_no_memory();
	return error_new("the compressed data is damaged or truncated");
}

uint64_t inflate_limit(uint64_t size)
{
	return min_u64(FREE_ALLOWANCE + size * MOST_RATIO, SIZE_MAX / 2);
}

struct dwarves_error *inflate_refuse_size(void)
{
	return error_with_code(
		DWARVES_ERROR_LIMIT,
		"expands to over %d times the size of the file: if it is not damaged, decompress it "
		"first",
		MOST_RATIO);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): written through the transfer */
struct dwarves_error *inflate_exactly(enum format format, struct span in, uint8_t *out, size_t size)
{
	struct transfer transfer = { in, out, size };
	enum outcome outcome = decode_streams(format, &transfer);

	return outcome == DECODED && transfer.produced == size ? NULL : refuse_outcome(outcome);
}

/* No format states its size reliably, so guess high: pages that are never written cost nothing. */
static enum outcome decode_growing(struct transfer *transfer)
{
	uint64_t limit = inflate_limit(transfer->in.size);
	uint64_t wanted = (uint64_t)transfer->in.size * USUAL_RATIO;
	enum outcome outcome = NO_ROOM;

	for (; outcome == NO_ROOM && transfer->capacity < limit; wanted *= 4) {
		uint8_t *larger = realloc(transfer->out, min_u64(wanted, limit));

		if (!larger)
			return NO_MEMORY;
		transfer->out = larger;
		transfer->capacity = min_u64(wanted, limit);
		outcome = decode_streams(format_of(transfer->in), transfer);
	}
	return outcome;
}

struct dwarves_error *inflate_file(struct span in, struct image *out)
{
	struct transfer transfer = { in };
	enum outcome outcome = decode_growing(&transfer);

	if (outcome != DECODED) {
		free(transfer.out);
		return outcome == NO_ROOM ? inflate_refuse_size() : refuse_outcome(outcome);
	}

	uint8_t *fitted = realloc(transfer.out, max_u64(transfer.produced, 1));

	if (fitted)
		transfer.out = fitted;
	*out = (struct image){ { transfer.out, transfer.produced }, .heap = transfer.out };
	return NULL;
}
