/*
 * Explaining a layout. DWARF gives offsets, but not packing, unnamed bit-fields, the places of virtual bases,
 * or always alignment. We lay the members out ourselves under one hypothesis after another, until the result
 * is what the compiler recorded. For `struct { char c; int i; }`:
 *
 *	i at	size	verdict
 *	4	8	reproduced, so we can tell what another order would give
 *	1	5	packed
 *	8	12	a gap, as from an unnamed bit-field
 *	8	16	from BTF, which records no alignments: reproduced, assuming that i is aligned to 8
 */
#pragma once

#include "layout/layout.h"

/* Set the verdict of @layout and the alignment of @type, and place the virtual bases. False without memory.
 */
bool explain(struct dwarves_type *type, struct layout *layout);
