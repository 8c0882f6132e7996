#include "layout/classes.h"

#include "base/vector.h"
#include "layout/holes.h"

/* Past this many, their offsets stay unknown. */
#define MOST_VIRTUAL_BASES 256

bool classes_are_same(const struct dwarves_type *a, const struct dwarves_type *b)
{
	a = type_strip(a);
	b = type_strip(b);
	return a == b || (a->key.name && a->key.name == b->key.name && a->key.scope == b->key.scope);
}

static void add_virtual_base(struct virtual_base *bases, uint32_t *count, struct virtual_base base)
{
	for (uint32_t i = 0; i < *count; i++) {
		if (classes_are_same(bases[i].type, base.type)) {
			/* The first base that wants it as its primary has it. */
			if (!bases[i].is_primary && base.is_primary)
				bases[i] = (struct virtual_base){ bases[i].type, true, base.host,
								  base.bit_offset };
			return;
		}
	}
	if (*count < MOST_VIRTUAL_BASES)
		bases[(*count)++] = base;
}

bool classes_list_virtual_bases(const struct dwarves_type *type, struct layout *layout, struct arena *arena)
{
	struct virtual_base bases[MOST_VIRTUAL_BASES];
	uint32_t count = 0;

	for (uint32_t i = 0; i < type->key.field_count; i++) {
		const struct field *field = &type->fields[i];
		const struct layout *base =
			field->flags & DWARVES_MEMBER_BASE ? layout_behind(field->type) : NULL;

		if (field->flags & DWARVES_MEMBER_VIRTUAL)
			add_virtual_base(bases, &count, (struct virtual_base){ field->type });
		for (uint32_t j = 0; base && j < base->virtual_base_count; j++) {
			struct virtual_base inherited = base->virtual_bases[j];

			if (!inherited.host && (field->flags & DWARVES_MEMBER_VIRTUAL))
				inherited.host = field->type;
			else if (!inherited.host)
				inherited.bit_offset += field->bit_offset;
			add_virtual_base(bases, &count, inherited);
		}
	}
	layout->virtual_base_count = count;
	return !count || (layout->virtual_bases = arena_copy(arena, bases, count * sizeof(*bases)));
}

static struct member virtual_member(const struct dwarves_type *type, const struct virtual_base *base)
{
	struct member member = { .info = {
					 .type = base->type,
					 .alignment = base->type->alignment,
					 .flags = DWARVES_MEMBER_BASE | DWARVES_MEMBER_VIRTUAL |
						  DWARVES_MEMBER_OFFSET_UNKNOWN,
				 } };

	for (uint32_t i = 0; i < type->key.field_count; i++)
		if ((type->fields[i].flags & DWARVES_MEMBER_VIRTUAL) && type->fields[i].type == base->type)
			member.info.flags = type->fields[i].flags;
	if (type_has(base->type, TRAIT_SIZE_UNKNOWN))
		member.info.flags |= DWARVES_MEMBER_SIZE_UNKNOWN;
	return member;
}

static bool is_nearly_empty(const struct dwarves_type *type)
{
	const struct layout *layout = layout_behind(type);

	return layout && layout->is_dynamic && layout->base_size == type->key.machine->pointer_size;
}

/* A class that has no vtable pointer from itself or from a plain base borrows a nearly empty virtual base's.
 */
void classes_add_primary_base(const struct dwarves_type *type, struct layout *layout)
{
	struct virtual_base *chosen = NULL;

	for (uint32_t i = 0; i < layout->count; i++) {
		const struct layout *base = layout_behind(layout->members[i].info.type);

		if (!base || base->is_dynamic)
			return;
	}
	for (uint32_t i = 0; i < layout->virtual_base_count; i++) {
		struct virtual_base *base = &layout->virtual_bases[i];

		if (!layout_behind(base->type))
			return;
		if (is_nearly_empty(base->type) && (!chosen || (chosen->is_primary && !base->is_primary)))
			chosen = base;
	}
	if (!chosen)
		return;

	struct member *member = &layout->members[layout->count++];

	*member = virtual_member(type, chosen);
	member->info.flags &= ~DWARVES_MEMBER_OFFSET_UNKNOWN;
	*chosen = (struct virtual_base){ chosen->type, true };
}

static const struct member *find_virtual(const struct layout *layout, const struct dwarves_type *type)
{
	for (uint32_t i = 0; i < layout->count; i++)
		if (member_has(&layout->members[i], DWARVES_MEMBER_VIRTUAL) &&
		    classes_are_same(layout->members[i].info.type, type))
			return &layout->members[i];
	return NULL;
}

void classes_add_virtual_bases(const struct dwarves_type *type, struct layout *layout)
{
	for (uint32_t i = 0; i < layout->virtual_base_count; i++)
		if (!layout->virtual_bases[i].is_primary)
			layout->members[layout->count++] = virtual_member(type, &layout->virtual_bases[i]);
	layout->placed_end = layout->count;
}

void classes_add_hosted_bases(const struct dwarves_type *type, struct layout *layout)
{
	/* A host may itself be hosted, so go round until no more can be placed. */
	for (uint32_t before = 0; before != layout->count;) {
		before = layout->count;
		for (uint32_t i = 0; i < layout->virtual_base_count; i++) {
			const struct virtual_base *base = &layout->virtual_bases[i];
			const struct member *host = base->host ? find_virtual(layout, base->host) : NULL;

			if (!base->is_primary || find_virtual(layout, base->type) || (base->host && !host))
				continue;

			struct member member = virtual_member(type, base);

			member.weightless = true;
			if (!host || !member_has(host, DWARVES_MEMBER_OFFSET_UNKNOWN)) {
				member.info.flags &= ~DWARVES_MEMBER_OFFSET_UNKNOWN;
				member.info.bit_offset =
					base->bit_offset + (host ? host->info.bit_offset : 0);
			}
			layout->members[layout->count++] = member;
		}
	}
}

void classes_describe_base(struct member *member, const struct layout *base)
{
	member->weightless = base->is_empty;
	member->info.alignment = base->base_alignment;
	member->info.bit_size = base->is_empty ? 0 : 8 * base->base_size;
	member->reserved_bits =
		base->is_pod && !base->is_empty ? 8 * member->info.type->key.size : member->info.bit_size;
}

static void take_in(struct layout *layout, struct member *member)
{
	const struct dwarves_type *element = type_element(member->info.type);
	const struct layout *inner = element->layout;
	bool is_base = member_has(member, DWARVES_MEMBER_BASE);
	bool is_reference =
		element->key.kind == DWARVES_REFERENCE || element->key.kind == DWARVES_RVALUE_REFERENCE;

	if (is_base && inner)
		classes_describe_base(member, inner);
	layout->is_dynamic |= member_has(member, DWARVES_MEMBER_VTABLE_POINTER | DWARVES_MEMBER_VIRTUAL) ||
			      (is_base && inner && inner->is_dynamic);
	layout->is_pod &= !is_base && !is_reference && (!inner || inner->is_pod) &&
			  !member_has(member, DWARVES_MEMBER_VTABLE_POINTER | DWARVES_MEMBER_PRIVATE |
						      DWARVES_MEMBER_PROTECTED);
	layout->is_dataless &= inner && inner == layout_behind(member->info.type) && inner->is_dataless &&
			       !layout->is_dynamic;
	layout->holds_empty |= inner && inner->holds_empty;
	layout->may_not_be_pod |= inner && inner->may_not_be_pod;
}

static bool could_be_empty(const struct member *member)
{
	const struct layout *inner = layout_behind(member->info.type);

	return inner && inner->is_dataless;
}

/* DWARF does not record [[no_unique_address]]. It shows only when a class without data overlaps something. */
static bool find_weightless(struct layout *layout)
{
	struct member **sorted = members_in_offset_order(layout->members, layout->data_end);
	uint64_t end = 0, next_solid = UINT64_MAX;

	if (!sorted)
		return false;
	for (uint32_t i = layout->data_end; i--;) {
		struct member *member = sorted[i];

		if (could_be_empty(member))
			member->weightless |= member_end(member) > next_solid ||
					      member_has(member, DWARVES_MEMBER_NO_UNIQUE_ADDRESS);
		else if (member->info.bit_size || member_has(member, DWARVES_MEMBER_SIZE_UNKNOWN))
			next_solid = member->info.bit_offset;
	}
	for (uint32_t i = 0; i < layout->data_end; i++) {
		struct member *member = sorted[i];

		member->weightless |= could_be_empty(member) && member->info.bit_offset < end;
		if (!member->weightless)
			end = max_u64(end, member_end(member));
		else if (member_has(member, DWARVES_MEMBER_BASE))
			member->info.bit_size = 0;
		else
			member->info.flags |= DWARVES_MEMBER_NO_UNIQUE_ADDRESS;
	}
	free((void *)sorted);
	return true;
}

/* Whether a base or a member of @layout cannot be copied as bytes, which keeps the whole from it too. */
static bool has_nontrivial_part(const struct layout *layout)
{
	for (uint32_t i = 0; i < layout->count; i++) {
		const struct layout *inner = type_element(layout->members[i].info.type)->layout;

		if (inner && inner->is_nontrivial_for_calls)
			return true;
	}
	return layout->is_dynamic;
}

static void describe_passing(const struct dwarves_type *type, struct layout *layout)
{
	bool is_uncopyable = (type->notes & NOTE_COPY_DELETED) && !(type->notes & NOTE_COPY_DEFAULTED);
	bool has_other_cause = is_uncopyable || has_nontrivial_part(layout);

	layout->is_nontrivial_for_calls = (type->notes & NOTE_PASSED_BY_REFERENCE) ||
					  (has_other_cause && !(type->notes & NOTE_PASSED_BY_VALUE));
	/* clang does not say whether `~Base()` has a body. If nothing else sends Base through memory, it has.
	 */
	if (layout->is_nontrivial_for_calls && (type->notes & NOTE_MAY_PROVIDE_COPY) && !has_other_cause)
		layout->is_pod = false;
}

bool classes_describe(const struct dwarves_type *type, struct layout *layout)
{
	bool is_union = type->key.kind == DWARVES_UNION;

	/* Where the compilers of one program may disagree, advice has to hold for the one that says POD. */
	bool has_one_rule = is_power_of_two(type->notes & NOTE_POD_RULES);

	layout->is_pod =
		!(type->notes & NOTE_NOT_POD) && !(has_one_rule && (type->notes & NOTE_NOT_POD_BY_RULE));
	layout->is_dataless = (type->notes & NOTE_CXX) && type->key.size;
	for (uint32_t i = 0; i < layout->count; i++)
		take_in(layout, &layout->members[i]);
	if (type->notes & NOTE_CXX)
		describe_passing(type, layout);
	if (layout->holds_empty && !is_union && !find_weightless(layout))
		return false;
	layout->is_empty = layout->is_dataless;
	for (uint32_t i = 0; i < layout->count; i++) {
		layout->is_empty &= layout->members[i].weightless;
		layout->is_pod &= !member_has(&layout->members[i], DWARVES_MEMBER_NO_UNIQUE_ADDRESS) ||
				  (type->notes & NOTE_CLANG);
	}
	layout->holds_empty |= layout->is_dataless;
	layout->may_not_be_pod |= (type->notes & (NOTE_MAY_NOT_BE_POD | NOTE_NOT_POD_BY_RULE)) != 0;
	layout->may_not_be_pod &= layout->is_pod;
	return true;
}
