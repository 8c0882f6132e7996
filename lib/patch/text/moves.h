/* The moves of a plan as edits of text. */
#pragma once

#include "patch/text/items.h"

/* Add to @source the edits for @owner that carry out @plan, which moves only items of @body that may. */
void moves_to_edits(const struct body *body, const struct dwarves_plan *plan, struct source *source,
		    size_t owner);
