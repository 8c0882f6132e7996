#include "base/text_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/cursor.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

enum {
	LARGEST_TEXT_FILE = 64 << 20,
	BLOCK_SIZE = 16 << 10,
	HIGH_SURROGATES = 0xd800,
	LOW_SURROGATES = 0xdc00,
	SURROGATE_BITS = 10,
};

static struct dwarves_error *read_all(int descriptor, struct out *bytes)
{
	while (bytes->length < LARGEST_TEXT_FILE) {
		char *room = out_make_room(bytes, BLOCK_SIZE);

		if (!room)
			return error_no_memory();

		ssize_t size = read(descriptor, room, BLOCK_SIZE);

		if (!size)
			return NULL;
		if (size > 0)
			bytes->length += size;
		else if (errno != EINTR)
			return error_from_errno(errno);
	}
	return error_with_code(DWARVES_ERROR_LIMIT, "too large for a text file");
}

struct dwarves_error *text_file_read_bytes(const char *path, struct out *bytes)
{
	int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct dwarves_error *error = descriptor < 0 ? error_from_errno(errno) : read_all(descriptor, bytes);

	if (descriptor >= 0)
		close(descriptor);
	return error_in_file(error, path);
}

static bool starts_with(struct span bytes, const char *prefix)
{
	return bytes.size >= strlen(prefix) && memcmp(bytes.data, prefix, strlen(prefix)) == 0;
}

static void out_utf8(struct out *out, uint32_t code)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	unsigned following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	out_char(out, (char)(leads[following] | code >> 6 * following));
	while (following--)
		out_char(out, (char)(0x80 | (code >> 6 * following & 0x3f)));
}

static bool is_surrogate(uint32_t unit, uint32_t first)
{
	return unit >> SURROGATE_BITS == first >> SURROGATE_BITS;
}

static uint32_t unit_at(struct span bytes, size_t offset)
{
	bool is_big_endian = bytes.data[0] == 0xfe;

	if (offset + 2 > bytes.size)
		return LOW_SURROGATES; /* which is malformed on its own */
	return bytes.data[offset + !is_big_endian] << 8 | bytes.data[offset + is_big_endian];
}

/* Not by iconv(), which needs modules that small containers leave out. False if it is malformed. */
static bool convert_utf16(struct span bytes, struct out *utf8)
{
	for (size_t offset = 0; offset < bytes.size; offset += 2) {
		uint32_t code = unit_at(bytes, offset);

		if (is_surrogate(code, LOW_SURROGATES))
			return false;
		if (is_surrogate(code, HIGH_SURROGATES)) {
			offset += 2;
			if (offset + 2 > bytes.size || !is_surrogate(unit_at(bytes, offset), LOW_SURROGATES))
				return false;
			code = 0x10000 + ((code - HIGH_SURROGATES) << SURROGATE_BITS) +
			       (unit_at(bytes, offset) - LOW_SURROGATES);
		}
		out_utf8(utf8, code);
	}
	return true;
}

static struct dwarves_error *normalize_utf8(struct span bytes, char **text)
{
	if (bytes.size && memchr(bytes.data, '\0', bytes.size))
		return error_new("not a text file");

	char *to = malloc(bytes.size + 1);

	if (!to)
		return error_no_memory();
	*text = to;
	for (size_t i = 0; i < bytes.size; i++) {
		struct span rest = { .data = bytes.data + i, .size = bytes.size - i };

		/* A byte order mark turns up in the middle too, where files were joined. */
		if (starts_with(rest, BYTE_ORDER_MARK)) {
			i += strlen(BYTE_ORDER_MARK) - 1;
		} else if (starts_with(rest, NO_BREAK_SPACE)) {
			i += strlen(NO_BREAK_SPACE) - 1;
			*to++ = ' ';
		} else if (*rest.data != '\r') {
			*to++ = (char)*rest.data;
		} else if (!starts_with(rest, "\r\n")) {
			*to++ = '\n';
		}
	}
	*to = '\0';
	return NULL;
}

static struct span span_of(const struct out *out)
{
	return (struct span){ .data = (const uint8_t *)out->text, .size = out->length };
}

struct dwarves_error *text_normalize(const void *bytes, size_t size, char **text)
{
	struct span given = { .data = bytes, .size = size };

	/* Windows tools write UTF-16 with a byte order mark. */
	if (!starts_with(given, "\xff\xfe") && !starts_with(given, "\xfe\xff"))
		return normalize_utf8(given, text);

	struct out utf8 = { 0 };
	struct dwarves_error *error;

	if (!convert_utf16(given, &utf8))
		error = error_new("cannot be read as UTF-16: save it as UTF-8");
	else
		error = utf8.failure ? error_no_memory() : normalize_utf8(span_of(&utf8), text);
	out_discard(&utf8);
	return error;
}

struct dwarves_error *text_file_read(const char *path, char **text)
{
	struct out bytes = { 0 };
	struct dwarves_error *error = text_file_read_bytes(path, &bytes);

	if (!error)
		error = error_in_file(text_normalize(bytes.text, bytes.length, text), path);
	out_discard(&bytes);
	return error;
}
