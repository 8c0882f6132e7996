/* The children of a struct, class or union. */
#pragma once

#include "dwarf/types/types.h"

/* Push the data members, bases and variants of @die for @draft. Returns notes for the type. */
unsigned members_read(struct reader *reader, struct view *view, struct node *node, const struct die *die,
		      struct draft *draft);

/* Add the static members of the class at @node, and its methods if wanted, to @type, which is listed. */
bool members_read_items(struct reader *reader, struct view *view, const struct node *node,
			struct dwarves_type *type);
