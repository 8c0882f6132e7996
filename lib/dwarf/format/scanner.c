#include "dwarf/format/scanner.h"

bool scanner_start(struct scanner *scanner, const struct unit *unit, const struct abbrev_table *abbrevs,
		   struct die *root)
{
	const struct unit_format format = unit->format;

	*scanner = (struct scanner){
		.unit = *unit,
		.abbrevs = *abbrevs,
		.quick_end = format.big_endian || unit->bytes.size < 8 ? 0 : unit->bytes.size - 7,
	};
	if (!die_read(scanner, unit->first_die, root) || !root->abbrev)
		return false;
	/* A split unit does not say where its string offsets are: they follow the header, if DWARF 5 gave
	 * one. */
	scanner->str_offsets_base = unit->contributions[DEBUG_STR_OFFSETS];
	if (die_has(root, AT_str_offsets_base))
		scanner->str_offsets_base += die_value(scanner, root, AT_str_offsets_base).number;
	else if (format.version >= 5)
		scanner->str_offsets_base += UINT64_C(2) * format.offset_size;
	return true;
}

size_t scanner_pass_value(const struct scanner *scanner, size_t at, struct encoding encoding)
{
	const struct unit *unit = &scanner->unit;
	struct cursor cursor = cursor_at(unit->bytes, at, unit->format.big_endian);

	value_read(&cursor, encoding, unit->format);
	return cursor.overrun ? unit->bytes.size + 1 : (size_t)(cursor.at - unit->bytes.data);
}

struct value die_decode(const struct scanner *scanner, const struct die *die, enum attribute attribute)
{
	const struct attribute_place *place = &die->abbrev->places[attribute];
	const struct unit *unit = &scanner->unit;
	struct cursor cursor;

	if (place->encoding.width == WIDTH_PRESENT)
		return (struct value){ VALUE_CONSTANT, 1 };
	if (place->encoding.width == WIDTH_IMPLICIT) {
		cursor = cursor_at(die->abbrev->declaration, place->offset, false);
		return (struct value){ VALUE_SIGNED, cursor_sleb(&cursor) };
	}

	size_t at = (size_t)die->segments[place->segment] + place->offset;

	if (place->encoding.width == WIDTH_STRING)
		return (struct value){ VALUE_STRING, 0, unit->bytes.data + at };
	cursor = cursor_at(unit->bytes, at, unit->format.big_endian);
	return value_read(&cursor, place->encoding, unit->format);
}

size_t die_end(const struct scanner *scanner, const struct die *die)
{
	size_t depth = 0, at;

	for (struct die inner;; die = &inner) {
		size_t sibling = die->abbrev && die->abbrev->has_children ? die_sibling(scanner, die) : 0;

		at = sibling ? sibling : die->next;
		if (!die->abbrev)
			depth--;
		else if (die->abbrev->has_children && !sibling)
			depth++;
		if (!depth)
			return at;
		if (!die_read(scanner, at, &inner))
			return 0;
	}
}

static struct span from_offset(const struct debug_file *file, enum debug_section section, uint64_t offset)
{
	if (!file || offset >= file->sections[section].size)
		return (struct span){ 0 };
	return (struct span){ file->sections[section].data + offset, file->sections[section].size - offset };
}

static struct span indexed_string(const struct scanner *scanner, uint64_t index)
{
	const struct debug_file *file = scanner->unit.container->file;
	const struct unit_format format = scanner->unit.format;
	struct cursor cursor =
		cursor_at(file->sections[DEBUG_STR_OFFSETS], scanner->str_offsets_base, format.big_endian);

	cursor_skip(&cursor, min_u64(index, UINT64_MAX / 8) * format.offset_size);

	uint64_t offset = cursor_unsigned(&cursor, format.offset_size);

	return cursor.overrun ? (struct span){ 0 } : from_offset(file, DEBUG_STR, offset);
}

struct span scanner_string_bytes(const struct scanner *scanner, struct value value)
{
	const struct debug_file *file = scanner->unit.container->file;

	switch (value.class) {
	case VALUE_STRING:
		return (struct span){ value.bytes, strlen((const char *)value.bytes) + 1 };
	case VALUE_STRING_OFFSET:
		return from_offset(file, DEBUG_STR, value.number);
	case VALUE_LINE_STRING_OFFSET:
		return from_offset(file, DEBUG_LINE_STR, value.number);
	case VALUE_SUPPLEMENT_STRING_OFFSET:
		return from_offset(file->supplement, DEBUG_STR, value.number);
	case VALUE_STRING_INDEX:
		return indexed_string(scanner, value.number);
	default:
		return (struct span){ 0 };
	}
}

const char *scanner_string(const struct scanner *scanner, struct value value)
{
	struct span bytes = scanner_string_bytes(scanner, value);

	bool is_ended = bytes.size && (!bytes.data[bytes.size - 1] || memchr(bytes.data, 0, bytes.size));

	return is_ended ? (const char *)bytes.data : NULL;
}
