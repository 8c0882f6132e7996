/*
 * What the holders of a type tell of an alignment that was not recorded.
 *
 * From BTF, `struct stats { long counts[27]; }` with a size of 256 may be aligned to 64, 128 or 256. If some
 * struct has it at offset 64, it is 64. Taking 256 would make that holder look packed. Each use of a type
 * gives such a ceiling: the largest power of two that divides its offset and the size of its holder, and that
 * no ceiling of the holder is below. A holder that really is packed gives a false one, mostly less than even
 * the members need. So all are kept, as bits, until that least alignment is known.
 */
#pragma once

#include "model/model.h"

/* Fill @ceilings for the types of @model whose alignment may be unrecorded. False without memory. */
bool ceilings_collect(const struct dwarves_model *model, struct map *ceilings);

static inline uint32_t ceilings_of(const struct map *ceilings, const struct dwarves_type *type)
{
	return (uintptr_t)map_get(ceilings, (uintptr_t)type);
}

/* The lowest of @ceilings that is at least @least, a power of two. TYPE_ALIGNMENT_LIMIT without one. */
static inline uint32_t ceiling_from(uint32_t ceilings, uint32_t least)
{
	return lowest_bit((ceilings & -least) | TYPE_ALIGNMENT_LIMIT);
}
