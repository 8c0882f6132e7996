#include "tar.h"

#include <errno.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <tar.h>

enum {
	BLOCK_SIZE = 512,
	/* libdeflate takes whole buffers, and a gzip file may be any number of them. */
	COMPRESSED_AT_ONCE = 4 << 20,
	COMPRESSION_LEVEL = 3,
};

#define LARGEST_FILE 077777777777

struct tar_header {
	char name[100], mode[8], uid[8], gid[8], size[12], time[12], checksum[8];
	char kind, link[100], magic[6], version[2];
	char unused[247];
};

static bool is_gzip(const char *path __attribute__((unused)), struct span start)
{
	return start.size >= 2 && start.data[0] == 0x1f && start.data[1] == 0x8b;
}

struct dwarves_error *tar_check_path(const char *path, const char *input)
{
	const struct overwrite_rule rule = {
		.kind = "a gzip file", .is_of_kind = is_gzip, .inputs = &input, .input_count = 1
	};

	return error_in_file(replacement_check(path, &rule), path);
}

static struct dwarves_error *discard_on(struct tar *tar, struct dwarves_error *error)
{
	if (error) {
		replacement_discard(&tar->file);
		libdeflate_free_compressor(tar->compressor);
		out_discard(&tar->pending);
	}
	return error;
}

static struct dwarves_error *failure_of(const struct tar *tar)
{
	return tar->file.failure ? error_in_file(error_from_errno(tar->file.failure), tar->path) : NULL;
}

struct dwarves_error *tar_start(struct tar *tar, const char *path)
{
	*tar = (struct tar){ .path = path, .compressor = libdeflate_alloc_compressor(COMPRESSION_LEVEL) };
	replacement_start(&tar->file, path);
	return discard_on(tar, tar->compressor ? failure_of(tar) : error_no_memory());
}

static struct dwarves_error *compress_pending(struct tar *tar)
{
	size_t room = libdeflate_gzip_compress_bound(tar->compressor, tar->pending.length);
	uint8_t *packed = tar->pending.failure ? NULL : malloc(room);

	if (!packed)
		return error_no_memory();

	size_t size = libdeflate_gzip_compress(tar->compressor, tar->pending.text, tar->pending.length,
					       packed, room);

	replacement_write(&tar->file, (struct span){ packed, size });
	free(packed);
	tar->pending.length = 0;
	return failure_of(tar);
}

static void put_header(struct tar *tar, const char *name, uint64_t size)
{
	struct tar_header header = { .mode = "0000644",
				     .uid = "0000000",
				     .gid = "0000000",
				     .time = "00000000000",
				     .kind = REGTYPE,
				     .magic = TMAGIC,
				     .version = { '0', '0' } };
	unsigned sum = 0;

	snprintf(header.name, sizeof(header.name), "%s", name);
	snprintf(header.size, sizeof(header.size), "%011" PRIo64, size & LARGEST_FILE);
	memset(header.checksum, ' ', sizeof(header.checksum));
	for (size_t i = 0; i < sizeof(header); i++)
		sum += ((const uint8_t *)&header)[i];
	snprintf(header.checksum, sizeof(header.checksum), "%06o", sum & 0777777);
	out_bytes(&tar->pending, (const char *)&header, sizeof(header));
}

/* Read to the end, and store what was read if @tar is given. */
static struct dwarves_error *copy(FILE *stream, const char *source, struct tar *tar, uint64_t *size)
{
	struct dwarves_error *error = NULL;
	char bytes[32 << 10];

	*size = 0;
	for (size_t got; !error && (got = fread(bytes, 1, sizeof(bytes), stream)); *size += got) {
		if (tar)
			out_bytes(&tar->pending, bytes, got);
		if (tar && tar->pending.length >= COMPRESSED_AT_ONCE)
			error = compress_pending(tar);
	}
	return error ?: ferror(stream) ? error_in_file(error_from_errno(errno), source) : NULL;
}

/* The header needs the size first, which a file in /proc tells only by being read. */
static struct dwarves_error *add_stream(struct tar *tar, const char *name, const char *source, FILE *stream,
					uint64_t *size)
{
	struct dwarves_error *error = copy(stream, source, NULL, size);
	uint64_t copied;

	if (error)
		return error;
	if (*size > LARGEST_FILE)
		return error_in_file(
			error_with_code(DWARVES_ERROR_LIMIT, "is over 8 GiB, too large for a tar file"),
			source);
	if (fseek(stream, 0, SEEK_SET) != 0)
		return error_in_file(error_from_errno(errno), source);
	put_header(tar, name, *size);
	error = copy(stream, source, tar, &copied);
	out_repeat(&tar->pending, '\0', -copied % BLOCK_SIZE);
	return error
		       ?: copied == *size ? NULL
					  : error_in_file(error_new("changed while it was read"), source);
}

struct dwarves_error *tar_add(struct tar *tar, const char *name, const char *source, uint64_t *size)
{
	FILE *stream = fopen(source, "rbe");

	if (!stream)
		return discard_on(tar, error_in_file(error_from_errno(errno), source));

	struct dwarves_error *error = add_stream(tar, name, source, stream, size);

	fclose(stream);
	return discard_on(tar, error);
}

struct dwarves_error *tar_finish(struct tar *tar)
{
	out_repeat(&tar->pending, '\0', (size_t)2 * BLOCK_SIZE);

	struct dwarves_error *error = discard_on(tar, compress_pending(tar));

	if (error)
		return error;
	libdeflate_free_compressor(tar->compressor);
	out_discard(&tar->pending);
	return error_in_file(replacement_finish(&tar->file), tar->path);
}
