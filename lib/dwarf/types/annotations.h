#pragma once

#include "dwarf/types/reader.h"
#include "model/annotation.h"

/* Push the annotations of @die, and of its members or parameters, on the reader's stack of enumerators. */
void annotations_read(struct reader *reader, struct view *view, const struct die *die);

/* Whether that is to be done for the type that @die is becoming. */
static inline bool annotations_are_wanted(const struct reader *reader, const struct die *die,
					  const struct type_key *key)
{
	unsigned parts = reader->opts->parts;

	if (likely(!(parts & (LOAD_ANNOTATIONS | DWARVES_LOAD_DECL_TAGS))))
		return false;
	return key_takes_annotations(key) &&
	       ((parts & LOAD_ANNOTATIONS) || die->abbrev->tag == DW_TAG_subprogram);
}

/* The type of the variable @die: @type, or if it has annotations a typedef without a name that carries
 * them. */
const struct dwarves_type *annotations_wrap(struct reader *reader, struct view *view, const struct die *die,
					    const struct dwarves_type *type);
