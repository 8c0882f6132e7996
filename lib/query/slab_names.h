/* Which struct a slab cache of Linux holds. /proc/slabinfo gives only the cache's name and size. */
#pragma once

#include "model/model.h"

/* The struct that the name suggests and that fits in @object_size; NULL if there is none. */
const struct dwarves_type *slab_type(const struct dwarves_model *model, const char *cache,
				     uint64_t object_size);
