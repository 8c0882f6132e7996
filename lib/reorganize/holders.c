/* What a plan does to the types that hold its struct by value: copies of them are laid out again. */
#include "layout/relayout.h"
#include "reorganize/holder_sizes.h"

/* @type once the plan is followed: itself if that makes no difference, and NULL without memory. */
static const struct dwarves_type *follow(struct plan *plan, const struct dwarves_type *type);

static const struct dwarves_type *rewrap(struct plan *plan, const struct dwarves_type *type,
					 const struct dwarves_type *target)
{
	if (!target || target == type->key.target)
		return target ? type : NULL;

	struct dwarves_type *copy = arena_copy(&plan->arena, type, sizeof(*type));

	if (!copy)
		return NULL;
	copy->key.target = target;
	type_key_derive_size(&copy->key, type->notes);
	return layout_analyze(copy, &plan->arena) ? copy : NULL;
}

/*
 * Give @member its new type, and keep what its old offset showed: a member that was taken for aligned(64)
 * stays so, and a base whose tail padding was left empty keeps that of the new type empty too.
 */
static bool retype_member(struct member *member, const struct dwarves_type *type)
{
	uint64_t whole = 8 * member->info.type->key.size;
	bool tells_of_padding = member_has(member, DWARVES_MEMBER_BASE) && member->info.bit_size < whole;
	bool keeps_padding = member->reserved_bits == whole;

	if (member_has(member, DWARVES_MEMBER_ASSUMED_ALIGNMENT))
		member->recorded_alignment = member->info.alignment;
	member->info.type = type;
	if (!member_resize(member))
		return false;
	if (tells_of_padding)
		member->reserved_bits = keeps_padding ? 8 * type->key.size : member->info.bit_size;
	return true;
}

/* The types of its members have been followed. */
static const struct dwarves_type *rebuild(struct plan *plan, const struct dwarves_type *type)
{
	struct arena *arena = &plan->arena;
	struct dwarves_type *copy = arena_copy(arena, type, sizeof(*type));
	struct layout *layout = arena_copy(arena, type->layout, sizeof(*layout));
	struct field *fields = arena_copy(arena, type->fields, type->key.field_count * sizeof(*fields));
	struct member *members =
		arena_copy(arena, type->layout->members, type->layout->count * sizeof(*members));
	bool are_sound = true;

	if (!copy || !layout || !fields || !members)
		return NULL;
	for (uint32_t i = 0; i < layout->placed_end; i++) {
		const struct dwarves_type *changed = follow(plan, members[i].info.type);

		if (changed != members[i].info.type)
			are_sound &= retype_member(&members[i], changed);
	}
	for (uint32_t i = 0; i < type->key.field_count; i++)
		if (!(fields[i].type = follow(plan, fields[i].type)))
			return NULL;
	layout->members = members;
	copy->layout = layout;
	copy->fields = fields;
	copy->key.alignment = max_u64(copy->key.alignment, layout->assumed_alignment);
	return lay_out_again(copy, are_sound) && layout_analyze(copy, arena) ? copy : NULL;
}

const struct dwarves_type *plan_follow_members(struct plan *plan, const struct dwarves_type *type)
{
	bool has_changed = false;

	for (uint32_t i = 0; i < type->layout->placed_end; i++) {
		const struct dwarves_type *old = type->layout->members[i].info.type, *new = follow(plan, old);

		if (!new)
			return NULL;
		has_changed |= new != old;
	}
	return has_changed ? rebuild(plan, type) : type;
}

static const struct dwarves_type *follow(struct plan *plan, const struct dwarves_type *type)
{
	if (!type_element(type)->layout)
		return type;

	const struct dwarves_type *changed = map_get(&plan->holders, (uintptr_t)type);

	if (changed)
		return changed;
	changed = type->layout ? plan_follow_members(plan, type)
			       : rewrap(plan, type, follow(plan, type->key.target));
	return changed && map_put(&plan->holders, (uintptr_t)type, changed) ? changed : NULL;
}

/* @subject is a struct, which becomes @result, or a typedef that leads to one. */
static const struct dwarves_type *follow_subject(struct plan *plan, const struct dwarves_type *subject,
						 const struct dwarves_type *result)
{
	return subject == type_strip(subject)
		       ? result
		       : rewrap(plan, subject, follow_subject(plan, subject->key.target, result));
}

bool plan_adopt(struct plan *plan, const struct dwarves_type *subject, const struct dwarves_type *result)
{
	const struct dwarves_type *changed = follow_subject(plan, subject, result);

	return changed && map_put(&plan->holders, (uintptr_t)subject, changed);
}

bool plan_holder_size(struct plan *plan, const struct dwarves_type *holder, uint64_t *size)
{
	const struct dwarves_type *changed =
		plan->holders.count ||
				plan_adopt(plan, type_innermost_name(plan->named_by), plan->info.result)
			? follow(plan, holder)
			: NULL;

	if (changed)
		*size = changed->key.size;
	return changed;
}
