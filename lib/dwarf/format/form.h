/* How an attribute's value is encoded, and reading one that way. */
#pragma once

#include "base/cursor.h"

/* What the size of a form depends on. */
struct unit_format {
	uint8_t version, address_size, offset_size;
	bool big_endian;
};

enum value_class {
	VALUE_ABSENT,
	VALUE_CONSTANT, /* flags too */
	VALUE_SIGNED,
	VALUE_OFFSET, /* into another section */
	VALUE_ADDRESS,
	VALUE_ADDRESS_INDEX,
	VALUE_LIST_INDEX,
	VALUE_BLOCK,
	VALUE_UNIT_REFERENCE,
	VALUE_SECTION_REFERENCE,
	VALUE_SUPPLEMENT_REFERENCE,
	VALUE_SIGNATURE,
	VALUE_STRING, /* in place */
	VALUE_STRING_OFFSET,
	VALUE_LINE_STRING_OFFSET,
	VALUE_SUPPLEMENT_STRING_OFFSET,
	VALUE_STRING_INDEX,
	VALUE_INDIRECT, /* only until it is read */
};

/* 1 to 8 stand for a number of that many bytes. */
enum value_width {
	WIDTH_LARGEST_NUMBER = 8,
	WIDTH_PRESENT,	/* no bytes; the value is 1 */
	WIDTH_IMPLICIT, /* no bytes; the value is in the abbreviation */
	WIDTH_16_BYTES,
	/* From here on, the bytes themselves tell how many there are. */
	WIDTH_ULEB,
	WIDTH_SLEB,
	WIDTH_STRING,
	WIDTH_BLOCK1,
	WIDTH_BLOCK2,
	WIDTH_BLOCK4,
	WIDTH_BLOCK,
	WIDTH_INDIRECT,
};

struct encoding {
	uint8_t class; /* enum value_class; VALUE_ABSENT for a form that we do not know */
	uint8_t width; /* enum value_width */
};

struct value {
	enum value_class class;
	uint64_t number;      /* of a block, its size */
	const uint8_t *bytes; /* of a block, or of a string in place */
};

/* The forms below this number, which are all but GNU's, have their encodings in a table. */
#define STANDARD_FORM_COUNT 0x2d

struct encoding form_encoding(uint64_t form, struct unit_format format);

static inline bool width_is_fixed(unsigned width)
{
	return width < WIDTH_ULEB;
}

static inline unsigned fixed_width_bytes(unsigned width)
{
	return width <= WIDTH_LARGEST_NUMBER ? width : width == WIDTH_16_BYTES ? 16 : 0;
}

/* Read a value. What cannot be read counts as an overrun of @cursor. */
struct value value_read(struct cursor *cursor, struct encoding encoding, struct unit_format format);

/* Whether the number of such a value means the same in every unit of a file. */
static inline bool class_is_plain(enum value_class class)
{
	return class == VALUE_CONSTANT || class == VALUE_SIGNED || class == VALUE_STRING_OFFSET ||
	       class == VALUE_LINE_STRING_OFFSET || class == VALUE_SUPPLEMENT_STRING_OFFSET;
}

static inline bool value_is_number(struct value value)
{
	return value.class == VALUE_CONSTANT || value.class == VALUE_SIGNED;
}
