#include "layout/doubts.h"

#include "layout/abi.h"

bool member_alignment_is_guess(const struct member *member)
{
	const struct dwarves_type *core = abi_aligned_core(member->info.type);
	const struct layout *inner = type_element(member->info.type)->layout;
	uint32_t lesser = abi_lesser_alignment(core);

	if (member_has(member, DWARVES_MEMBER_ASSUMED_ALIGNMENT))
		return true;
	return !member->recorded_alignment &&
	       ((inner && inner->alignment_in_doubt) || (lesser && lesser < core->alignment));
}

/* Where the data of @base ends. Its bit_size may take in padding that nothing uses. */
static uint64_t data_end_of(const struct member *base)
{
	const struct layout *layout = layout_behind(base->info.type);

	return layout ? base->info.bit_offset + 8 * layout->base_size : member_end(base);
}

const struct member *layout_doubtful_base(const struct dwarves_type *type)
{
	const struct layout *layout = type->layout;
	const struct member *base = NULL;

	for (uint32_t i = 0; i < layout->first_data; i++)
		if (!layout->members[i].weightless)
			base = &layout->members[i];
	if (!base || base->info.bit_offset + base->reserved_bits <= data_end_of(base))
		return NULL;
	for (uint32_t i = layout->first_data; i < layout->data_end; i++) {
		const struct member *next = &layout->members[i];

		if (next->weightless)
			continue;

		/* If it could have moved up and did not, the base is POD. */
		uint64_t earliest = round_up(data_end_of(base), UINT64_C(8) * next->info.alignment);

		return earliest < next->info.bit_offset ? NULL : base;
	}
	return NULL;
}

struct member *layout_last_fixed_member(const struct layout *layout)
{
	for (uint32_t i = layout->data_end; i--;)
		if (!layout->members[i].weightless)
			return &layout->members[i];
	return NULL;
}

uint64_t base_bits_in_doubt(const struct member *base)
{
	for (const struct layout *inner; base && member_has(base, DWARVES_MEMBER_BASE) && !base->weightless &&
					 (inner = layout_behind(base->info.type));) {
		if (inner->is_pod)
			return inner->may_not_be_pod ? base->reserved_bits - min_u64(8 * inner->base_size,
										     base->reserved_bits)
						     : 0;
		base = layout_last_fixed_member(inner);
	}
	return 0;
}

/* The bytes that @type would take without any hole, if its data could start at @first_bit. */
static uint64_t size_without_holes(const struct dwarves_type *type, uint64_t first_bit)
{
	const struct layout *layout = type->layout;
	uint64_t bits = first_bit;

	for (uint32_t i = layout->first_data; i < layout->placed_end; i++)
		bits += layout->members[i].weightless ? 0 : layout->members[i].reserved_bits;
	return divide_up(bits, 8);
}

bool layout_base_may_save(const struct dwarves_type *type, uint64_t size)
{
	const struct member *base = layout_doubtful_base(type);

	return base && round_up(size_without_holes(type, data_end_of(base)), type->alignment) < size;
}

bool layout_guess_may_save(const struct dwarves_type *type, uint64_t size)
{
	const struct layout *layout = type->layout;
	bool guesses_alignment = layout->assumed_alignment;
	uint64_t bases_end = 0;

	for (uint32_t i = 0; i < layout->placed_end; i++) {
		guesses_alignment |= member_alignment_is_guess(&layout->members[i]);
		if (i < layout->first_data && !layout->members[i].weightless)
			bases_end = max_u64(bases_end, data_end_of(&layout->members[i]));
	}
	return (guesses_alignment && size_without_holes(type, bases_end) < size) ||
	       layout_base_may_save(type, size);
}
