/* Telling text that is safe to show from controls and malformed UTF-8. */
#pragma once

#include "base/util.h"

static inline bool is_printable_ascii(unsigned char byte)
{
	return byte >= ' ' && byte < 0x7f;
}

/* The length of the UTF-8 character beyond ASCII at @text, or 0 if it is malformed or a C1 control. */
static inline size_t printable_sequence(const unsigned char *text)
{
	static const uint32_t smallest[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };

	if (text[0] < 0xc0 || text[0] >= 0xf8)
		return 0;

	size_t length = 2 + (text[0] >= 0xe0) + (text[0] >= 0xf0);
	uint32_t code = text[0] & (0x7f >> length);

	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}

	bool is_surrogate = code >= 0xd800 && code <= 0xdfff;

	return code < smallest[length] || code > 0x10ffff || is_surrogate ? 0 : length;
}

/* The same for any character. */
static inline size_t printable_length(const char *text)
{
	return is_printable_ascii(*text) ? 1 : printable_sequence((const unsigned char *)text);
}
