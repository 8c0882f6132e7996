#include "reorganize/plan.h"

#include <string.h>

#include "layout/placer.h"

bool arrangement_start(struct arrangement *arrangement, const struct dwarves_type *original,
		       struct arena *arena)
{
	const struct layout *layout = original->layout;
	uint32_t count = layout->data_end - layout->first_data;

	*arrangement = (struct arrangement){
		.original = original,
		.members = arena_copy(arena, layout->members + layout->first_data,
				      count * sizeof(struct member)),
		.order = arena_alloc(arena, count * sizeof(uint32_t)),
		.count = count,
	};
	for (uint32_t i = 0; arrangement->order && i < count; i++)
		arrangement->order[i] = i;
	return arrangement->members && arrangement->order;
}

void arrangement_retype(struct arrangement *arrangement, uint32_t index, const struct dwarves_type *type)
{
	arrangement->members[index].info.type = type;
	arrangement->members[index].info.alignment = type->alignment;
}

void arrangement_align(struct arrangement *arrangement, uint32_t index, uint32_t alignment)
{
	struct member *member = &arrangement->members[index];

	member->info.alignment = member->recorded_alignment = alignment;
	member->info.flags &= ~DWARVES_MEMBER_ASSUMED_ALIGNMENT;
	member->info.flags |= DWARVES_MEMBER_FORCED_ALIGNMENT;
}

static struct field field_at(const struct member *member, uint64_t bit_offset)
{
	const unsigned derived = DWARVES_MEMBER_FORCED_ALIGNMENT;

	return (struct field){
		.name = member->info.name,
		.type = member->info.type,
		.bit_offset = bit_offset,
		.bit_size = member_has(member, DWARVES_MEMBER_BITFIELD) ? member->info.bit_size : 0,
		.flags = (member->info.flags & ~derived) | (member->starts_unit ? FIELD_STARTS_UNIT : 0),
		.alignment = member_has(member, DWARVES_MEMBER_ASSUMED_ALIGNMENT)
				     ? member->info.alignment
				     : member->recorded_alignment,
	};
}

struct dwarves_type *arrangement_build(const struct arrangement *arrangement, struct arena *arena)
{
	const struct dwarves_type *original = arrangement->original;
	const struct layout *layout = original->layout;
	struct dwarves_type *type = arena_copy(arena, original, sizeof(*original));
	struct field *fields = arena_alloc(arena, original->key.field_count * sizeof(*fields)),
		     *field = fields;
	struct placer placer = { .holder = original };

	if (!type || !fields)
		return NULL;
	for (uint32_t i = 0; i < original->key.field_count; i++)
		if (original->fields[i].flags & (DWARVES_MEMBER_BASE | DWARVES_MEMBER_VTABLE_POINTER))
			*field++ = original->fields[i];
	for (uint32_t i = 0; i < layout->placed_end; i++) {
		bool is_data = i >= layout->first_data && i < layout->data_end;
		const struct member *member =
			is_data ? &arrangement->members[arrangement->order[i - layout->first_data]]
				: &layout->members[i];
		uint64_t offset =
			i < layout->first_data ? member->info.bit_offset : placer_propose(&placer, member);

		placer_put(&placer, member, offset);
		if (is_data)
			*field++ = field_at(member, offset);
	}
	type->fields = fields;
	type->key.alignment = max_u64(type->key.alignment, layout->assumed_alignment);
	type->key.alignment = max_u64(type->key.alignment, arrangement->alignment);
	type->key.size = placer_size(&placer, max_u64(placer.alignment, type->key.alignment));
	type->layout = NULL;
	return placer_finish(&placer) && layout_analyze(type, arena) ? type : NULL;
}

static uint32_t position_of(const struct arrangement *arrangement, const struct dwarves_member *member)
{
	uint32_t index = data_index(arrangement->original, member), position = 0;

	while (arrangement->order[position] != index)
		position++;
	return position;
}

static void take_step(struct arrangement *arrangement, const struct dwarves_step *step)
{
	uint32_t index = data_index(arrangement->original, step->member), *order = arrangement->order;

	if (step->new_type) {
		arrangement_retype(arrangement, index, step->new_type);
		return;
	}

	uint32_t from = position_of(arrangement, step->member);

	memmove(order + from, order + from + 1, (arrangement->count - from - 1) * sizeof(*order));

	uint32_t to = step->to_after ? position_of(arrangement, step->to_after) + 1 : 0;

	memmove(order + to + 1, order + to, (arrangement->count - to - 1) * sizeof(*order));
	order[to] = index;
}

struct dwarves_error *plan_replay(const struct plan *plan,
				  void (*visit)(void *context, const struct dwarves_step *,
						const struct dwarves_type *),
				  void *context)
{
	struct arena lasting = { 0 }, scratch = { 0 };
	struct arrangement arrangement;
	bool sound = !plan->steps.count || arrangement_start(&arrangement, plan->info.original, &lasting);

	for (size_t i = 0; sound && i < plan->steps.count; i++) {
		take_step(&arrangement, &plan->steps.items[i]);
		arena_reset(&scratch);

		const struct dwarves_type *type = arrangement_build(&arrangement, &scratch);

		sound = type;
		if (sound)
			visit(context, &plan->steps.items[i], type);
	}
	arena_free(&scratch);
	arena_free(&lasting);
	return sound ? NULL : error_no_memory();
}

struct plan *plan_new(const struct dwarves_type *type)
{
	struct plan *plan = calloc(1, sizeof(*plan));

	if (!plan)
		return NULL;
	plan->named_by = type;
	plan->info.original = plan->info.result = type_strip(type);
	return plan;
}

void plan_free(struct dwarves_plan *info)
{
	struct plan *plan = (struct plan *)info;

	if (!plan)
		return;
	vector_free(&plan->steps);
	vector_free(&plan->aligned);
	vector_free(&plan->notes);
	map_free(&plan->holders);
	arena_free(&plan->arena);
	free(plan);
}
