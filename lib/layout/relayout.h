/* Laying out a type again, in the same order, after the types of its members have changed. */
#pragma once

#include "layout/layout.h"

/* Give @member the size and alignment that its type now has. False if it cannot have them. */
bool member_resize(struct member *member);

/*
 * Place the members of @type's layout anew, and overwrite its fields and size, which become unknown if the
 * ABI did not explain the old ones. layout_analyze() comes next. False without memory.
 */
bool lay_out_again(struct dwarves_type *type, bool members_are_sound);
