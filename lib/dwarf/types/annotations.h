#pragma once

#include "dwarf/types/reader.h"
#include "model/annotation.h"

/* Push the annotations of @entry, and of its members or parameters, on the reader's stack of enumerators. */
void annotations_read(struct reader *reader, struct view *view, const struct entry *entry);

/* The type of the variable @entry: @type, or if it has annotations a typedef without a name that carries
 * them. */
const struct dwarves_type *annotations_wrap(struct reader *reader, struct view *view,
					    const struct entry *entry, const struct dwarves_type *type);
