#include "reorganize/demote.h"

#include <dwarf.h>

static bool is_qualified(const struct dwarves_type *type, enum dwarves_kind qualifier)
{
	for (; type != type_strip(type); type = type->key.target)
		if (type->key.kind == qualifier)
			return true;
	return false;
}

/* An enum would lose its type, and a volatile field is accessed at the width of its type. */
static bool can_narrow(const struct member *member, uint32_t size)
{
	return member_has(member, DWARVES_MEMBER_BITFIELD) && !member->recorded_alignment &&
	       !member->starts_unit && size <= 4 && member->info.bit_size <= UINT64_C(8) * size &&
	       type_strip(member->info.type)->key.kind == DWARVES_BASE &&
	       type_strip(member->info.type)->key.encoding != DW_ATE_boolean &&
	       !is_qualified(member->info.type, DWARVES_VOLATILE);
}

static const struct dwarves_type *narrowed(const struct dwarves_type *type, uint32_t size,
					   struct arena *arena)
{
	static const char *const names[][2] = {
		[1] = { "unsigned char", "signed char" },
		[2] = { "unsigned short", "short" },
		[4] = { "unsigned int", "int" },
	};
	bool is_signed = type_is_signed(type);
	struct dwarves_type *pair = arena_zalloc(arena, 2 * sizeof(*pair));

	if (!pair)
		return NULL;
	pair[0].key = (struct type_key){ .machine = type->key.machine,
					 .kind = DWARVES_BASE,
					 .name = names[size][is_signed],
					 .size = size,
					 .encoding = is_signed ? DW_ATE_signed : DW_ATE_unsigned };
	pair[1].key = (struct type_key){
		.machine = type->key.machine, .kind = DWARVES_CONST, .target = pair, .size = size
	};
	pair[0].alignment = pair[1].alignment = size;
	return &pair[is_qualified(type, DWARVES_CONST)];
}

bool demote_bitfields(struct arrangement *arrangement, uint32_t alignment, struct arena *arena,
		      bool *possible)
{
	const struct dwarves_type *original = arrangement->original;
	const struct layout *layout = original->layout;

	*possible = max_u64(original->key.alignment, layout->assumed_alignment) <= alignment;
	for (uint32_t i = 0; i < layout->count && *possible; i++)
		*possible = layout->members[i].info.alignment <= alignment ||
			    can_narrow(&layout->members[i], alignment);
	for (uint32_t i = 0; i < arrangement->count && *possible; i++) {
		const struct dwarves_member *member = &arrangement->members[i].info;

		if (member->alignment <= alignment)
			continue;

		const struct dwarves_type *type = narrowed(member->type, alignment, arena);

		if (!type)
			return false;
		arrangement_retype(arrangement, i, type);
	}
	return true;
}
