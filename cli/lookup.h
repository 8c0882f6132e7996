/* Finding the types that the user names. */
#pragma once

#include "base/vector.h"
#include "dwarves.h"

typedef VECTOR(const struct dwarves_type *) type_vector;

/* Append every distinct type called @name to @found. If there is none, say so, with near names, and return
 * false. */
bool lookup_types(const struct dwarves_model *model, const char *name, bool is_optional, type_vector *found);

/* @type without typedefs and qualifiers, and its definition in place of a declaration if there is one. */
const struct dwarves_type *type_body(const struct dwarves_type *type);

/* @type without typedefs, qualifiers and array dimensions. */
const struct dwarves_type *element_of(const struct dwarves_type *type);

/* Never NULL; to be freed. */
char *qualified_name(const struct dwarves_type *type);
