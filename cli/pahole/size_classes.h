/* The sizes that allocators round a request up to. */
#pragma once

#include "dwarves.h"

struct allocator {
	const char *name;
	/* The memory that @size bytes for a @type take; 0 if it is not for such a type, or that is not known.
	 */
	uint64_t (*size_class)(const struct dwarves_type *type, uint64_t size);
};

#define ALLOCATORS 2

extern const struct allocator allocators[ALLOCATORS];
