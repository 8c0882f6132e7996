#include "layout/relayout.h"

#include "layout/classes.h"
#include "layout/placer.h"

bool member_resize(struct member *member)
{
	const struct dwarves_type *type = member->info.type;
	const struct layout *inner = layout_behind(type);
	bool is_weightless = member->weightless;

	if (type_has(type, TRAIT_SIZE_UNKNOWN))
		return false;
	member->info.alignment =
		max_u64(max_u64(member->recorded_alignment, member->raised_alignment), type->alignment);
	if (member_has(member, DWARVES_MEMBER_BASE) && inner)
		classes_describe_base(member, inner);
	else if (!member_has(member, DWARVES_MEMBER_BITFIELD))
		member->info.bit_size = member->reserved_bits = 8 * type->key.size;
	member->weightless = is_weightless;
	return member->info.bit_size <= 8 * type->key.size && member->info.bit_size < 8 * TYPE_SIZE_LIMIT;
}

static bool can_lay_out_again(const struct dwarves_type *type)
{
	const struct layout *layout = type->layout;
	bool has_gap = layout->padded_on_purpose;

	for (uint32_t i = 0; i < layout->count; i++)
		has_gap |= layout->members[i].displaced;
	return layout->verdict == VERDICT_REPRODUCED || (layout->verdict == VERDICT_PACKED && !has_gap);
}

bool lay_out_again(struct dwarves_type *type, bool members_are_sound)
{
	const struct layout *layout = type->layout;
	struct placer placer = { .holder = type, .pack = layout->verdict == VERDICT_PACKED };
	struct field *fields = (struct field *)type->fields;
	bool is_known = members_are_sound && can_lay_out_again(type);

	for (uint32_t i = 0; i < layout->placed_end && is_known; i++) {
		const struct member *member = &layout->members[i];
		uint64_t offset = type->key.kind == DWARVES_UNION ? 0 : placer_propose(&placer, member);

		is_known = placer.extent < 8 * TYPE_SIZE_LIMIT;
		placer_put(&placer, member, offset);
		if (!member_has(member, DWARVES_MEMBER_VIRTUAL)) {
			fields[member->field].bit_offset = offset;
			fields[member->field].flags |= member->info.flags & DWARVES_MEMBER_NO_UNIQUE_ADDRESS;
		}
	}
	type->key.size = placer_size(&placer, max_u64(placer.alignment, type->key.alignment));
	if (!is_known || type->key.size >= TYPE_SIZE_LIMIT) {
		type->key.size = 0;
		type->key.traits |= TRAIT_SIZE_UNKNOWN;
		for (uint32_t i = 0; i < type->key.field_count; i++) {
			fields[i].bit_offset = 0;
			fields[i].flags |= DWARVES_MEMBER_OFFSET_UNKNOWN;
		}
	}
	return placer_finish(&placer);
}
