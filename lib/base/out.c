#include "base/out.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/utf8.h"
#include "base/vector.h"

enum {
	FIRST_CAPACITY = 1000,
	FLUSH_THRESHOLD = 32 << 10,
};

void out_flush(struct out *out)
{
	if (!out->stream || !out->length)
		return;
	errno = 0;
	if (!out->failure && fwrite(out->text, 1, out->length, out->stream) != out->length)
		out->failure = errno ? errno : EIO;
	out->written += out->length;
	out->last_written = out->text[out->length - 1];
	out->length = 0;
}

char *out_make_room(struct out *out, size_t size)
{
	if (size < out->capacity - out->length)
		return out->text + out->length;
	if (out->length >= FLUSH_THRESHOLD)
		out_flush(out);
	if (!out->failure && size >= out->capacity - out->length &&
	    !vector_grow(&out->text, &out->capacity, max_u64(out->length + size + 1, FIRST_CAPACITY), 1))
		out->failure = ENOMEM;
	return out->failure ? NULL : out->text + out->length;
}

void out_repeat(struct out *out, char character, size_t count)
{
	char *room = out_make_room(out, count);

	if (room) {
		memset(room, character, count);
		out->length += count;
	}
}

void out_decimal(struct out *out, uint64_t value, unsigned width)
{
	char digits[20];
	size_t length = 0;

	do {
		digits[sizeof(digits) - ++length] = (char)('0' + value % 10);
		value /= 10;
	} while (value);
	if (length < width)
		out_repeat(out, ' ', width - length);
	out_bytes(out, digits + sizeof(digits) - length, length);
}

void out_format(struct out *out, const char *format, ...)
{
	for (size_t size = 128;;) {
		char *room = out_make_room(out, size);
		va_list arguments;

		if (!room)
			return;
		va_start(arguments, format);
		/* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): clang-tidy 14 misses the va_start() */
		int length = vsnprintf(room, size + 1, format, arguments);
		va_end(arguments);
		if (length < 0) {
			out->failure = EOVERFLOW;
			return;
		}
		if ((size_t)length <= size) {
			out->length += length;
			return;
		}
		size = length;
	}
}

void out_count(struct out *out, uint64_t count, const char *noun)
{
	out_decimal(out, count, 0);
	out_char(out, ' ');
	out_text(out, noun);
	if (count != 1)
		out_char(out, 's');
}

void out_name(struct out *out, const char *name)
{
	const unsigned char *start = (const unsigned char *)name, *at = start;

	for (;;) {
		const unsigned char *run = at;

		while (is_printable_ascii(*at) &&
		       (*at != '/' || (at[1] != '*' && (at == start || at[-1] != '*'))))
			at++;
		out_bytes(out, (const char *)run, at - run);
		if (!*at)
			return;

		size_t length = printable_sequence(at);

		if (length)
			out_bytes(out, (const char *)at, length);
		else
			out_format(out, "\\x%02x", *at);
		at += length ? length : 1;
	}
}

void out_printable(struct out *out, const char *text)
{
	while (*text) {
		size_t length = printable_length(text);

		if (length)
			out_bytes(out, text, length);
		else
			out_format(out, "\\x%02x", (unsigned char)*text);
		text += length ?: 1;
	}
}

void out_quoted_name(struct out *out, const char *name)
{
	out_char(out, '\'');
	out_printable(out, name);
	out_char(out, '\'');
}

void out_json_string(struct out *out, const char *text)
{
	if (!text) {
		out_text(out, "null");
		return;
	}
	out_char(out, '"');
	for (const unsigned char *at = (const unsigned char *)text; *at;) {
		const unsigned char *run = at;

		while (is_printable_ascii(*at) && *at != '"' && *at != '\\')
			at++;
		out_bytes(out, (const char *)run, at - run);
		if (!*at)
			break;

		size_t length = printable_sequence(at);

		if (length)
			out_bytes(out, (const char *)at, length);
		else if (is_printable_ascii(*at))
			out_format(out, "\\%c", *at);
		else
			out_format(out, "\\u%04x", *at < 0x80 ? *at : 0xfffd);
		at += length ? length : 1;
	}
	out_char(out, '"');
}

const char *out_peek(struct out *out)
{
	char *end = out_make_room(out, 1);

	if (!end)
		return "";
	*end = '\0';
	return out->text;
}

char *out_keep(struct out *out, struct arena *arena)
{
	const char *text = out_peek(out);

	return out->failure ? NULL : arena_copy(arena, text, out->length + 1);
}

static ssize_t write_from_stream(void *out, const char *bytes, size_t size)
{
	out_bytes(out, bytes, size);
	return (ssize_t)size;
}

FILE *out_open_stream(struct out *out)
{
	return fopencookie(out, "w", (cookie_io_functions_t){ .write = write_from_stream });
}

void out_discard(struct out *out)
{
	free(out->text);
	*out = (struct out){ .stream = out->stream };
}

struct dwarves_error *out_finish(struct out *out)
{
	out_flush(out);

	int failure = out->failure;

	out_discard(out);
	if (failure == ENOMEM)
		return error_no_memory();
	return failure ? error_prefix(error_from_errno(failure), "write error") : NULL;
}
