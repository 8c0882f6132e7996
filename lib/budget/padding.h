/* Finding the first bits of a type that belong to no member, at any depth. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "base/out.h"
#include "dwarves.h"

/* A zeroed one is ready. */
struct padding_finder {
	struct map gaps; /* the first in each type that was looked at */
	struct arena arena;
};

/* If @body has such bits, or may have, write where to @why. Lack of memory becomes the failure of @why. */
bool has_no_padding(struct padding_finder *finder, const struct dwarves_type *body, struct out *why);

void padding_finder_free(struct padding_finder *finder);
