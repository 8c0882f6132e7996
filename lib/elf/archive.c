#include "elf/archive.h"

#include <ar.h>
#include <inttypes.h>
#include <limits.h>

#include "elf/format.h"

struct archive archive_start(struct span bytes)
{
	return (struct archive){ bytes, .next = SARMAG, .is_thin = format_of(bytes) == FORMAT_THIN_ARCHIVE };
}

static bool starts_with(struct span text, const char *prefix)
{
	return text.size >= strlen(prefix) && !memcmp(text.data, prefix, strlen(prefix));
}

static struct span after(struct span text, size_t count)
{
	return (struct span){ text.data + count, text.size - count };
}

static struct span without_trailing(struct span text, uint8_t padding)
{
	while (text.size && text.data[text.size - 1] == padding)
		text.size--;
	return text;
}

/* Consume the digits that @text starts with. The fields are too short to overflow. */
static bool take_decimal(struct span *text, uint64_t *value)
{
	size_t length = 0;

	for (*value = 0; length < text->size && text->data[length] >= '0' && text->data[length] <= '9';
	     length++)
		*value = *value * 10 + (text->data[length] - '0');
	*text = after(*text, length);
	return length;
}

/* "/OFFSET", or "/OFFSET:NESTED": the name is a line of the table of long names. */
static bool read_gnu_name(const struct archive *archive, struct span field, struct archive_member *out)
{
	uint64_t offset;

	if (!take_decimal(&field, &offset) || offset >= archive->long_names.size)
		return false;
	if (starts_with(field, ":")) {
		field = after(field, 1);
		take_decimal(&field, &out->nested_offset);
	}

	struct span rest = after(archive->long_names, offset);
	size_t length = 0;

	while (length < min_u64(rest.size, PATH_MAX) && rest.data[length] && rest.data[length] != '\n')
		length++;
	out->name = without_trailing((struct span){ rest.data, length }, '/');
	return length < PATH_MAX;
}

/* "#1/LENGTH": the name precedes the contents. */
static bool read_bsd_name(struct span field, struct archive_member *out)
{
	uint64_t length;

	if (!take_decimal(&field, &length) || length > min_u64(out->bytes.size, PATH_MAX) || !length)
		return false;
	out->name = without_trailing((struct span){ out->bytes.data, length }, '\0');
	out->bytes = after(out->bytes, length);
	return true;
}

static bool read_name(const struct archive *archive, struct span field, struct archive_member *out)
{
	if (starts_with(field, "/"))
		return read_gnu_name(archive, after(field, 1), out);
	if (starts_with(field, "#1/") && field.size > 3)
		return read_bsd_name(after(field, 3), out);
	out->name = without_trailing(field, '/');
	return true;
}

/* "/" and "/SYM64/" index the symbols, and "//" holds the long names. */
static bool is_table(struct span name)
{
	return starts_with(name, "/") && (name.size == 1 || name.data[1] < '0' || name.data[1] > '9');
}

static struct dwarves_error *refuse_header(uint64_t offset)
{
	return error_new("the archive is damaged at offset %" PRIu64, offset);
}

struct dwarves_error *archive_next(struct archive *archive, struct archive_member *out)
{
	uint64_t offset = archive->next, size;
	struct cursor cursor = cursor_at(archive->bytes, offset, false);
	const struct ar_hdr *header = (const struct ar_hdr *)cursor.at;

	*out = (struct archive_member){ 0 };
	if (!cursor_skip(&cursor, sizeof(*header)))
		return error_new("the archive is truncated");

	struct span name = { (const uint8_t *)header->ar_name, sizeof(header->ar_name) };
	struct span size_field = { (const uint8_t *)header->ar_size, sizeof(header->ar_size) };

	name = without_trailing(name, ' ');
	if (memcmp(header->ar_fmag, ARFMAG, 2) != 0 || !take_decimal(&size_field, &size))
		return refuse_header(offset);
	if (archive->is_thin && !is_table(name))
		size = 0;
	if (size > cursor_left(&cursor))
		return error_new("the archive is truncated");
	out->bytes = (struct span){ cursor.at, size };
	archive->next = offset + sizeof(*header) + round_up(size, 2);
	if (starts_with(name, "//"))
		archive->long_names = out->bytes;
	return is_table(name) || read_name(archive, name, out) ? NULL : refuse_header(offset);
}

struct dwarves_error *archive_member_at(struct archive *archive, uint64_t offset, struct archive_member *out)
{
	struct dwarves_error *error;

	/* The tables come first, and the member's name may be in one. */
	do
		error = archive_next(archive, out);
	while (!error && !out->name.data);
	if (error)
		return error;
	archive->next = offset;
	error = archive_next(archive, out);
	return error || out->name.data ? error : refuse_header(offset);
}
