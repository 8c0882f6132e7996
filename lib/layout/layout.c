#include "layout/layout.h"

#include "arch/arch.h"
#include "layout/abi.h"
#include "layout/ceilings.h"
#include "layout/classes.h"
#include "layout/explain.h"
#include "layout/holes.h"

static bool is_array_of_no_length(const struct dwarves_type *type)
{
	type = type_strip(type);
	return type->key.kind == DWARVES_ARRAY && !type->key.length && !type_has(type, TRAIT_VARIABLE_LENGTH);
}

static bool ends_open(const struct dwarves_type *type)
{
	for (const struct layout *layout; (layout = layout_behind(type)) && !layout->is_flexible;) {
		if (!layout->embeds_flexible || !layout->data_end)
			return false;
		/* Any member of a union is its last. One that merely holds an open type is taken to end in
		 * it. */
		if (type_strip(type)->key.kind == DWARVES_UNION)
			return true;
		type = layout->members[layout->data_end - 1].info.type;
	}
	return layout_behind(type) || is_array_of_no_length(type);
}

bool member_is_open_ended(const struct member *member)
{
	return ends_open(member->info.type);
}

uint64_t member_unit_offset(const struct member *member)
{
	uint64_t size = max_u64(member->info.type->key.size, 1);
	uint64_t start = member->info.bit_offset / 8 / size * size;
	uint64_t aligned_start = member->info.bit_offset / 8 & -(uint64_t)member->info.type->alignment;

	/* Where long long is aligned to 4, a unit may start in the middle of a multiple of 8. */
	return member_end(member) > 8 * (start + size) ? aligned_start : start;
}

/* gcc records the alignment that results, and clang the one that was asked for, which cannot lower it. */
static uint32_t declared_alignment(const struct dwarves_type *holder, const struct field *field)
{
	if (field->alignment && (!(holder->notes & NOTE_CLANG) || type_has(holder, TRAIT_FOREIGN)))
		return field->alignment;
	return max_u64(field->alignment, field->type->alignment);
}

static struct member member_from(const struct dwarves_type *holder, const struct field *field)
{
	struct member member = {
		.info = {
			.name = field->name,
			.type = field->type,
			.bit_offset = field->bit_offset,
			.bit_size = field->flags & DWARVES_MEMBER_BITFIELD ? field->bit_size : 8 * field->type->key.size,
			.alignment = declared_alignment(holder, field),
			.flags = field->flags & ~FIELD_STARTS_UNIT,
		},
		.field = field - holder->fields,
		.recorded_alignment = field->alignment,
		.raised_alignment = abi_raised_alignment(holder, field->type),
	};

	member.info.alignment = max_u64(member.info.alignment, member.raised_alignment);
	/* rustc records the alignment of everything. */
	if (field->alignment && !type_has(holder, TRAIT_FOREIGN) &&
	    !member_has(&member, DWARVES_MEMBER_ASSUMED_ALIGNMENT))
		member.info.flags |= DWARVES_MEMBER_FORCED_ALIGNMENT;
	if (type_has(field->type, TRAIT_SIZE_UNKNOWN) && !member_has(&member, DWARVES_MEMBER_BITFIELD))
		member.info.flags |= DWARVES_MEMBER_SIZE_UNKNOWN;
	member.reserved_bits = member.info.bit_size;
	return member;
}

/* Put the members with any of @wanted flags and none of @unwanted next in @layout. */
static void take_members(const struct dwarves_type *type, struct layout *layout, unsigned wanted,
			 unsigned unwanted)
{
	for (uint32_t i = 0; i < type->key.field_count; i++) {
		const struct field *field = &type->fields[i];

		if ((!wanted || (field->flags & wanted)) && !(field->flags & unwanted))
			layout->members[layout->count++] = member_from(type, field);
	}
}

static void note_flexible_arrays(const struct dwarves_type *type, struct layout *layout)
{
	for (uint32_t i = 0; i < layout->data_end; i++) {
		const struct dwarves_type *member_type = layout->members[i].info.type;
		const struct layout *inner = type_element(member_type)->layout;

		layout->embeds_flexible |= inner && (inner->is_flexible || inner->embeds_flexible);
		if (i + 1 == layout->data_end || type->key.kind == DWARVES_UNION)
			layout->is_flexible |= is_array_of_no_length(member_type);
	}
}

static bool list_members(const struct dwarves_type *type, struct layout *layout, struct arena *arena)
{
	const unsigned fixed = DWARVES_MEMBER_BASE | DWARVES_MEMBER_VTABLE_POINTER;

	if (!classes_list_virtual_bases(type, layout, arena))
		return false;
	layout->members = arena_alloc(arena, ((size_t)type->key.field_count + layout->virtual_base_count) *
						     sizeof(struct member));
	if (!layout->members)
		return false;
	take_members(type, layout, fixed, DWARVES_MEMBER_VIRTUAL);
	classes_add_primary_base(type, layout);
	layout->first_data = layout->count;
	take_members(type, layout, 0, fixed);
	layout->data_end = layout->count;
	classes_add_virtual_bases(type, layout);
	if (!members_sort_by_offset(layout->members, layout->first_data))
		return false;
	/* rustc lists fields as they were declared, which says nothing of where they are. */
	return !type_has(type, TRAIT_RUST) || type_has(type, TRAIT_VARIANTS) ||
	       members_sort_by_offset(layout->members, layout->count);
}

static uint32_t largest_member_alignment(const struct layout *layout)
{
	uint32_t largest = 1;

	for (uint32_t i = 0; i < layout->count; i++)
		largest = max_u64(largest, layout->members[i].info.alignment);
	return largest;
}

static bool analyze(struct dwarves_type *type, uint32_t ceilings, struct arena *arena)
{
	if (!kind_is_aggregate(type->key.kind) || type_has(type, TRAIT_DECLARATION)) {
		uint32_t lesser = ceilings ? abi_lesser_alignment(type) : 0;

		type->alignment = lesser && (ceilings & lesser) ? lesser : abi_alignment(type);
		return true;
	}

	struct layout *layout = arena_zalloc(arena, sizeof(*layout));

	if (!layout || !list_members(type, layout, arena) || !classes_describe(type, layout))
		return false;
	layout->alignment_ceiling = ceiling_from(ceilings, largest_member_alignment(layout));
	if (!explain(type, layout))
		return false;
	classes_add_hosted_bases(type, layout);
	note_flexible_arrays(type, layout);
	type->layout = layout;
	return holes_count(type, layout);
}

bool layout_analyze(struct dwarves_type *type, struct arena *arena)
{
	return analyze(type, 0, arena);
}

static bool remark_on_machine(struct dwarves_model *model, const struct machine *machine)
{
	/* Raw BTF names no machine. */
	if (abi_is_known(machine) || !machine->elf_machine)
		return true;
	if (machine->arch->name)
		return model_add_remark(model,
					"the alignment rules of %s are not known: alignments are guesses, "
					"and there is no advice",
					machine->arch->name);
	return model_add_remark(model,
				"the ABI of ELF machine %u is not known: alignments are guesses, as are "
				"addresses in an unlinked object, and there is no advice",
				machine->elf_machine);
}

bool layout_analyze_model(struct dwarves_model *model)
{
	const struct machine *last_machine = NULL;
	struct map ceilings = { 0 };
	bool has_memory = ceilings_collect(model, &ceilings);

	for (size_t i = 0; i < model->all.count && has_memory; i++) {
		struct dwarves_type *type = model->all.items[i];

		has_memory =
			analyze(type, ceilings_of(&ceilings, type), &model->arena) &&
			(type->key.machine == last_machine || remark_on_machine(model, type->key.machine));
		last_machine = type->key.machine;
	}
	map_free(&ceilings);
	return has_memory;
}
