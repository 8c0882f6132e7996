/*
 * Giving template instances their arguments back. With -gsimple-template-names, clang++ (from 14) calls both
 * `Box<int>` and `Box<char>` just `Box`, and leaves the rest to the template parameters among the DIE's
 * children. The names that come out here are those that it writes without the flag: see test_identity.py.
 */
#pragma once

#include "dwarf/types/reader.h"

static inline bool tag_is_template_parameter(unsigned tag)
{
	return tag == DW_TAG_template_type_parameter || tag == DW_TAG_template_value_parameter ||
	       tag == DW_TAG_GNU_template_template_param || tag == DW_TAG_GNU_template_parameter_pack;
}

const char *template_name_rebuild(struct reader *reader, struct view *view, const struct die *die,
				  const char *name);

/* Set type->given_arguments from the template parameters of its @die. */
void template_defaults_read(struct reader *reader, struct view *view, const struct die *die,
			    struct dwarves_type *type);

/* The interned name of a class, function or variable, with its template arguments. NULL as for reader_name().
 */
static ALWAYS_INLINE const char *reader_instance_name(struct reader *reader, struct view *view,
						      const struct die *die)
{
	const char *name = reader_name(reader, view, die);
	bool may_be_simple = view->dialect.clang_version >= 14 && (view->dialect.notes & NOTE_CXX);

	if (likely(!may_be_simple) || !name || !die->abbrev->has_children)
		return name;
	return template_name_rebuild(reader, view, die, name);
}
