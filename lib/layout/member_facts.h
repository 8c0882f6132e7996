/* Members and alignments in the terms of the JSON and of dwarves_types.h. */
#pragma once

#include "layout/layout.h"

static inline const char *member_role(const struct member *member)
{
	if (member_has(member, DWARVES_MEMBER_BASE))
		return member_has(member, DWARVES_MEMBER_VIRTUAL) ? "virtual_base" : "base";
	if (member_has(member, DWARVES_MEMBER_VTABLE_POINTER))
		return "vtable_pointer";
	if (member_has(member, DWARVES_MEMBER_DISCRIMINANT))
		return "discriminant";
	return member_has(member, DWARVES_MEMBER_VARIANT) ? "variant" : "field";
}

static inline uint64_t member_byte_offset(const struct member *member)
{
	return member_has(member, DWARVES_MEMBER_BITFIELD) ? member_unit_offset(member)
							   : member->info.bit_offset / 8;
}

static inline uint64_t member_byte_size(const struct member *member)
{
	return member_has(member, DWARVES_MEMBER_BITFIELD) ? member->info.type->key.size
							   : member->info.bit_size / 8;
}

static inline bool alignment_is_known(const struct dwarves_type *type)
{
	return !type_has(type, TRAIT_SIZE_UNKNOWN) &&
	       (!type->layout || type->layout->verdict != VERDICT_INCOMPLETE);
}
