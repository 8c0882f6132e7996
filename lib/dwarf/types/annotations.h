#pragma once

#include "dwarf/types/reader.h"
#include "model/annotation.h"

/* Push the annotations of @die, and of its members or parameters, on the reader's stack of enumerators. */
void annotations_read(struct reader *reader, struct view *view, const struct die *die);

/* The type of the variable @die: @type, or if it has annotations a typedef without a name that carries
 * them. */
const struct dwarves_type *annotations_wrap(struct reader *reader, struct view *view, const struct die *die,
					    const struct dwarves_type *type);
