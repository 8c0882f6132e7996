/* ELF notes, as /sys/kernel/notes has them. */
#pragma once

#include <elf.h>

#include "base/cursor.h"

/* Empty if there is none. */
static inline struct span notes_find_build_id(struct span notes, bool big_endian)
{
	struct cursor cursor = cursor_at(notes, 0, big_endian);

	while (cursor_left(&cursor)) {
		uint64_t name_size = cursor_unsigned(&cursor, 4), size = cursor_unsigned(&cursor, 4);
		uint64_t type = cursor_unsigned(&cursor, 4);
		const uint8_t *name = cursor.at;

		cursor_skip(&cursor, round_up(name_size, 4));

		struct span content = { cursor.at, size };

		if (cursor_skip(&cursor, round_up(size, 4)) && !cursor.overrun && type == NT_GNU_BUILD_ID &&
		    name_size == sizeof("GNU") && memcmp(name, "GNU", sizeof("GNU")) == 0)
			return content;
	}
	return (struct span){ 0 };
}
