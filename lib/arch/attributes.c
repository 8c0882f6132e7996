/*
 * The format is that of "Addenda to the ABI for the Arm Architecture", which GNU's attributes share:
 *
 *     'A'  { u32 length, "vendor", { uleb scope, u32 length, { uleb tag, uleb or string }... }... }...
 */
#include "arch/attributes.h"

#include <string.h>

enum {
	SCOPE_FILE = 1,
	TAG_ARM_CPU_RAW_NAME = 4,
	TAG_ARM_CPU_NAME = 5,
	TAG_COMPATIBILITY = 32, /* a number and a string */
};

static bool takes_string(const char *vendor, uint64_t tag)
{
	if (tag < TAG_COMPATIBILITY && strcmp(vendor, "aeabi") == 0)
		return tag == TAG_ARM_CPU_RAW_NAME || tag == TAG_ARM_CPU_NAME;
	return tag % 2;
}

static uint64_t find_number(struct cursor *cursor, const char *vendor, unsigned wanted)
{
	while (cursor_left(cursor) && !cursor->overrun) {
		uint64_t tag = cursor_uleb(cursor);
		bool is_string = takes_string(vendor, tag);
		uint64_t number = is_string ? 0 : cursor_uleb(cursor);

		if (tag == wanted)
			return number;
		if (is_string || tag == TAG_COMPATIBILITY)
			cursor_string(cursor);
	}
	return 0;
}

/* A cursor over the @length bytes at @start, of which @outer has read the head. It ends if they do not fit.
 */
static struct cursor enter(struct cursor *outer, const uint8_t *start, uint64_t length, bool big_endian)
{
	uint64_t head = outer->at - start;
	uint64_t rest = length >= head ? min_u64(length - head, cursor_left(outer)) : cursor_left(outer);
	struct cursor inner = cursor_at((struct span){ outer->at, rest }, 0, big_endian);

	outer->at += rest;
	return inner;
}

uint64_t attributes_number(const struct abi_marks *marks, const char *vendor, unsigned tag)
{
	struct cursor section = cursor_at(marks->attributes, 0, marks->big_endian);
	size_t vendor_size = strlen(vendor) + 1;

	if (!marks->attributes.size || cursor_unsigned(&section, 1) != 'A')
		return 0;
	while (cursor_left(&section) && !section.overrun) {
		const uint8_t *start = section.at;
		uint64_t length = cursor_unsigned(&section, 4);
		struct cursor part = enter(&section, start, length, marks->big_endian);

		if (cursor_left(&part) < vendor_size || memcmp(part.at, vendor, vendor_size) != 0)
			continue;
		part.at += vendor_size;
		start = part.at;
		if (cursor_uleb(&part) != SCOPE_FILE)
			continue;
		length = cursor_unsigned(&part, 4);

		struct cursor list = enter(&part, start, length, marks->big_endian);

		return find_number(&list, vendor, tag);
	}
	return 0;
}
