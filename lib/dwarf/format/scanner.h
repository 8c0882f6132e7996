/* The scanner: decoding the DIEs of a unit from its bytes. abbrev.h tells how. */
#pragma once

#include "dwarf/format/abbrev.h"
#include "dwarf/format/container.h"

struct scanner {
	struct unit unit;
	struct abbrev_table abbrevs;
	uint64_t str_offsets_base;
	/* In a DIE that ends before this offset, a number can be read with one 8-byte load and a mask. */
	size_t quick_end;
};

/* Offsets count from the unit's header. */
struct die {
	const struct abbrev *abbrev; /* NULL for the mark that ends a list of children */
	uint32_t offset;
	uint32_t next; /* just past its attributes: its first child, if it has any */
	uint32_t segments[UNUSED_SEGMENT + 1];
};

/* Make @scanner ready for @unit, and read the unit's own DIE. False if that is damaged. */
bool scanner_start(struct scanner *scanner, const struct unit *unit, const struct abbrev_table *abbrevs,
		   struct die *root);

/* The offset past the value at @at, or past the unit if it is damaged. */
size_t scanner_pass_value(const struct scanner *scanner, size_t at, struct encoding encoding);

static ALWAYS_INLINE size_t scanner_pass_step(const struct scanner *scanner, size_t at,
					      struct encoding encoding)
{
	const uint8_t *bytes = scanner->unit.bytes.data;
	size_t size = scanner->unit.bytes.size;

	if (encoding.width == WIDTH_STRING) {
		while (at < size && bytes[at])
			at++;
		return at + 1;
	}
	if (likely(at < size && bytes[at] < 0x80)) {
		if (encoding.width == WIDTH_BLOCK)
			return at + 1 + bytes[at];
		if (encoding.width <= WIDTH_SLEB)
			return at + 1;
	}
	return scanner_pass_value(scanner, at, encoding);
}

/* Read the DIE at @offset. False if it is damaged; after true, all its attributes lie inside the unit. */
static ALWAYS_INLINE bool die_read(const struct scanner *scanner, size_t offset, struct die *die)
{
	size_t size = scanner->unit.bytes.size, at = offset + 1;

	if (unlikely(offset >= size))
		return false;

	uint64_t code = scanner->unit.bytes.data[offset];

	if (unlikely(code >= 0x80)) {
		struct cursor cursor = cursor_at(scanner->unit.bytes, offset, false);

		code = cursor_uleb(&cursor);
		at = cursor.at - scanner->unit.bytes.data;
	}
	die->offset = offset;
	die->next = die->segments[0] = at;
	die->abbrev = NULL;
	if (!code)
		return true;

	const struct abbrev *abbrev = abbrev_find(&scanner->abbrevs, code);

	if (unlikely(!abbrev))
		return false;
	for (unsigned i = 0; i < abbrev->step_count; i++) {
		const struct abbrev_step *step = &abbrev->steps[i];

		at = scanner_pass_step(scanner, at + step->fixed, step->encoding);
		die->segments[step->segment] = at;
	}
	at += abbrev->tail;
	die->abbrev = abbrev;
	die->next = at;
	return at <= size;
}

static inline bool die_has(const struct die *die, enum attribute attribute)
{
	return die->abbrev->places[attribute].encoding.class != VALUE_ABSENT;
}

struct value die_decode(const struct scanner *scanner, const struct die *die, enum attribute attribute);

/* A number of fixed width in a DIE that ends before the scanner's quick_end. */
static ALWAYS_INLINE uint64_t quick_number(const uint8_t *unit, const struct die *die,
					   const struct attribute_place *place)
{
	static const uint64_t masks[] = { 0,	      0xff,	    0xffff,	    0xffffff,
					  0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
					  UINT64_MAX };

	return load_unsigned(unit + die->segments[place->segment] + place->offset, 8, false) &
	       masks[place->encoding.width];
}

static ALWAYS_INLINE struct value die_value(const struct scanner *scanner, const struct die *die,
					    enum attribute attribute)
{
	const struct attribute_place *place = &die->abbrev->places[attribute];

	if (place->encoding.class == VALUE_ABSENT)
		return (struct value){ VALUE_ABSENT };
	if (unlikely(place->encoding.width > WIDTH_LARGEST_NUMBER || die->next >= scanner->quick_end))
		return die_decode(scanner, die, attribute);
	return (struct value){ place->encoding.class, quick_number(scanner->unit.bytes.data, die, place) };
}

/* A constant or a flag, or @fallback if the attribute is absent or something else. */
static ALWAYS_INLINE uint64_t die_number(const struct scanner *scanner, const struct die *die,
					 enum attribute attribute, uint64_t fallback)
{
	struct value value = die_value(scanner, die, attribute);

	return value_is_number(value) ? value.number : fallback;
}

static ALWAYS_INLINE bool die_flag(const struct scanner *scanner, const struct die *die,
				   enum attribute attribute)
{
	return die_number(scanner, die, attribute, 0);
}

/* The offset of @die's next sibling if it says so, and that is plausible; otherwise 0. */
static ALWAYS_INLINE size_t die_sibling(const struct scanner *scanner, const struct die *die)
{
	struct value sibling = die_value(scanner, die, AT_sibling);

	return sibling.class == VALUE_UNIT_REFERENCE && sibling.number > die->next &&
			       sibling.number <= scanner->unit.bytes.size
		       ? sibling.number
		       : 0;
}

/* The offset past @die and all that it holds, or 0 if that is damaged. */
size_t die_end(const struct scanner *scanner, const struct die *die);

/* The bytes from the start of a string value to the end of its section; empty if it is no string, or damaged.
 */
struct span scanner_string_bytes(const struct scanner *scanner, struct value value);

/* The text of a string value; NULL if it is no string, or damaged. */
const char *scanner_string(const struct scanner *scanner, struct value value);

static inline const char *die_string(const struct scanner *scanner, const struct die *die,
				     enum attribute attribute)
{
	return scanner_string(scanner, die_value(scanner, die, attribute));
}
