#include "layout/ceilings.h"

#include "arch/arch.h"
#include "layout/abi.h"

static bool may_hide_alignments(const struct dwarves_type *type)
{
	return (type->notes & (NOTE_ALIGNMENT_UNRECORDED | NOTE_ATOMIC_UNRECORDED)) ||
	       type->key.machine->arch->alignment.narrow_vector_limit;
}

static bool pass_to_members(const struct dwarves_type *holder, struct map *ceilings)
{
	uint32_t inherited = ceilings_of(ceilings, holder);

	for (uint32_t i = 0; i < holder->key.field_count; i++) {
		const struct field *field = &holder->fields[i];
		const struct dwarves_type *core = abi_aligned_core(field->type);

		if (!kind_is_aggregate(core->key.kind) && !type_has(core, TRAIT_VECTOR))
			continue;

		uint32_t here = lowest_bit(field->bit_offset / 8 | holder->key.size | TYPE_ALIGNMENT_LIMIT);
		uintptr_t all = ceilings_of(ceilings, core) | here | (inherited & (here - 1));

		/* NOLINTNEXTLINE(performance-no-int-to-ptr): the map's values are bits */
		if (!map_put(ceilings, (uintptr_t)core, (void *)all))
			return false;
	}
	return true;
}

bool ceilings_collect(const struct dwarves_model *model, struct map *ceilings)
{
	/* Holders come after their members. */
	for (size_t i = model->all.count; i--;) {
		const struct dwarves_type *type = model->all.items[i];

		if (kind_is_aggregate(type->key.kind) && may_hide_alignments(type) &&
		    !pass_to_members(type, ceilings))
			return false;
	}
	return true;
}
