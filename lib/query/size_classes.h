/* The sizes that allocators round a request up to. */
#pragma once

#include "dwarves_query.h"

/* See dwarves_size_class(). */
bool size_class_of(enum dwarves_allocator allocator, const struct dwarves_type *type, uint64_t size,
		   struct dwarves_size_class *out);
