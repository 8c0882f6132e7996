/* What the Itanium C++ ABI needs to know of a class. For a C struct there is next to nothing to do. */
#pragma once

#include "layout/layout.h"

/* The steps of layout_analyze(), in order. Those that return false ran out of memory. */
bool classes_list_virtual_bases(const struct dwarves_type *type, struct layout *layout, struct arena *arena);
void classes_add_primary_base(const struct dwarves_type *type, struct layout *layout);
void classes_add_virtual_bases(const struct dwarves_type *type, struct layout *layout);
bool classes_describe(const struct dwarves_type *type, struct layout *layout);
/* After explain(): the virtual bases that lie inside other bases, and take no bytes of their own. */
void classes_add_hosted_bases(const struct dwarves_type *type, struct layout *layout);

/* Give @member the size and alignment that the class with the layout @base has as a base. */
void classes_describe_base(struct member *member, const struct layout *base);

/* Whether two types are one class, even if the debug information of one copy is less complete. */
bool classes_are_same(const struct dwarves_type *a, const struct dwarves_type *b);
