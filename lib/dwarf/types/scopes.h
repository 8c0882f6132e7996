/* The name of a DIE, and the namespaces, classes and functions that it lies in. */
#pragma once

#include "dwarf/types/reader.h"

struct scoped_name {
	const char *name;	   /* NULL if it has none */
	const struct scope *scope; /* NULL at file scope */
};

/* A DIE that completes an earlier declaration takes that one's scope, and its name if it has none. */
bool scoped_name_of(struct reader *reader, struct view *view, const struct die *die, struct scoped_name *out);

/* The scope of what lies inside @node. NULL on failure. */
const struct scope *scope_inside_node(struct reader *reader, struct view *view, struct node *node);
