#include "layout/placer.h"

#include "layout/abi.h"
#include "layout/classes.h"

/* Subobjects can be exponentially many. Real classes stay far below this. */
#define MOST_STEPS 200000

static uint32_t effective_alignment(const struct placer *placer, const struct member *member)
{
	if (member->packed)
		return 1;
	if (!placer->pack || member_has(member, DWARVES_MEMBER_FORCED_ALIGNMENT))
		return member->info.alignment;
	return min_u64(member->info.alignment, placer->pack);
}

/* clang 14 starts a new byte after an empty [[no_unique_address]] member; gcc 12 fills the open one. */
static uint64_t weightless_alignment(const struct placer *placer)
{
	return placer->holder->notes & NOTE_CLANG ? 8 : 1;
}

struct shape placer_shape(const struct placer *placer, const struct member *member)
{
	struct shape shape = { member->reserved_bits, UINT64_C(8) * effective_alignment(placer, member) };

	if (member->weightless)
		return (struct shape){ 0, weightless_alignment(placer), 0 };
	if (!member_has(member, DWARVES_MEMBER_BITFIELD) || member->starts_unit ||
	    member_has(member, DWARVES_MEMBER_FORCED_ALIGNMENT))
		return shape;
	if (placer->pack || member->packed || abi_bitfields_straddle(placer->holder))
		shape.align = 1;
	else
		shape.unit = 8 * member->info.type->key.size;
	return shape;
}

static bool take_step(struct placer *placer)
{
	placer->gave_up |= ++placer->steps > MOST_STEPS;
	return !placer->gave_up;
}

/* Whether an object of @type has the empty class @wanted at byte @offset. A base lacks its virtual bases. */
static bool has_subobject(struct placer *placer, const struct dwarves_type *type, bool is_base,
			  const struct dwarves_type *wanted, uint64_t offset)
{
	const struct dwarves_type *element = type_element(type);
	const struct layout *layout = element->layout;

	if (!layout || !layout->holds_empty || offset >= type->key.size || !element->key.size)
		return false;
	offset %= element->key.size;
	if (!offset && classes_are_same(element, wanted))
		return true;
	for (uint32_t i = 0; i < (is_base ? layout->data_end : layout->count) && take_step(placer); i++) {
		const struct member *member = &layout->members[i];

		if (offset >= member->info.bit_offset / 8 &&
		    has_subobject(placer, member->info.type, member_has(member, DWARVES_MEMBER_BASE), wanted,
				  offset - member->info.bit_offset / 8))
			return true;
	}
	return false;
}

/* Whether the empty class @empty at byte @offset, or a class in it, meets its like in @other. */
static bool collides(struct placer *placer, const struct dwarves_type *empty, uint64_t offset,
		     struct placed other)
{
	const struct layout *layout = layout_behind(empty);

	if (offset >= other.offset &&
	    has_subobject(placer, other.member->info.type, member_has(other.member, DWARVES_MEMBER_BASE),
			  empty, offset - other.offset))
		return true;
	for (uint32_t i = 0; layout && i < layout->count && take_step(placer); i++)
		if (collides(placer, layout->members[i].info.type,
			     offset + layout->members[i].info.bit_offset / 8, other))
			return true;
	return false;
}

static bool holds_empty(const struct member *member)
{
	const struct layout *layout = type_element(member->info.type)->layout;

	return layout && layout->holds_empty;
}

static bool is_taken(struct placer *placer, const struct member *member, uint64_t offset)
{
	for (size_t i = 0; i < placer->weightless.count && take_step(placer); i++) {
		struct placed empty = placer->weightless.items[i];

		if (collides(placer, empty.member->info.type, empty.offset,
			     (struct placed){ member, offset }))
			return true;
	}
	for (size_t i = 0; member->weightless && i < placer->holding_empty.count && take_step(placer); i++)
		if (collides(placer, member->info.type, offset, placer->holding_empty.items[i]))
			return true;
	return false;
}

uint64_t placer_propose(struct placer *placer, const struct member *member)
{
	struct shape shape = placer_shape(placer, member);

	if (!holds_empty(member))
		return place_member(&shape, placer->next_bit);
	if (member->weightless && !is_taken(placer, member, 0))
		return 0;

	uint64_t alignment = effective_alignment(placer, member);
	uint64_t offset = round_up(divide_up(placer->next_bit, 8), alignment);

	while (is_taken(placer, member, offset))
		offset += alignment;
	return 8 * offset;
}

void placer_put(struct placer *placer, const struct member *member, uint64_t bit_offset)
{
	struct placed placed = { member, bit_offset / 8 };

	placer->alignment = max_u64(placer->alignment, effective_alignment(placer, member));
	if (member->weightless) {
		placer->next_bit = round_up(placer->next_bit, weightless_alignment(placer));
		placer->extent = max_u64(placer->extent, bit_offset + 8 * member->info.type->key.size);
		placer->out_of_memory |= !vector_push(&placer->weightless, placed);
		return;
	}
	placer->next_bit = max_u64(placer->next_bit, bit_offset + member->reserved_bits);
	placer->extent = max_u64(placer->extent, placer->next_bit);
	if (holds_empty(member))
		placer->out_of_memory |= !vector_push(&placer->holding_empty, placed);
}

uint64_t placer_size(const struct placer *placer, uint64_t alignment)
{
	uint64_t size = divide_up(placer->extent, 8);

	/* In C++ even an empty class has a size. */
	if (!size && placer->holder->key.size && (placer->holder->notes & NOTE_CXX))
		size = 1;
	return round_up(size, max_u64(alignment, 1));
}

bool placer_finish(struct placer *placer)
{
	vector_free(&placer->weightless);
	vector_free(&placer->holding_empty);
	return !placer->out_of_memory;
}
