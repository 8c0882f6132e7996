/*
 * Explaining a layout. DWARF gives offsets, but not packing, unnamed bit-fields, the places of virtual bases,
 * or always alignment. We lay the members out ourselves under one hypothesis after another, until the result
 * is what the compiler recorded.
 */
#pragma once

#include "layout/layout.h"

/* Set the verdict of @layout and the alignment of @type, and place the virtual bases. False without memory.
 */
bool explain(struct dwarves_type *type, struct layout *layout);
