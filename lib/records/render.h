/* A value as text, in each enum dwarves_value_style. */
#pragma once

#include "records/walk.h"

/* It goes to @printer's output, without a final newline. */
void render_value(struct printer *printer, const struct dwarves_type *type, struct record record,
		  const struct dwarves_value_opts *opts);
