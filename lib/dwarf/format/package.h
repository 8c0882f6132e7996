/* The indexes of a .dwp package, which tell where each unit's part of the other sections starts. */
#pragma once

#include "base/map.h"
#include "elf/debug_file.h"

struct package_row {
	uint64_t id;
	uint64_t contributions[DEBUG_SECTION_COUNT];
};

static inline uint64_t package_row_key(bool in_debug_types, uint64_t unit_offset)
{
	return unit_offset << 1 | in_debug_types;
}

/* Add the rows of @file, if it is a package, to @rows under package_row_key(). */
struct dwarves_error *package_read_indexes(const struct debug_file *file, struct arena *arena,
					   struct map *rows);
