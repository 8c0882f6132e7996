#include "diff/parts.h"

struct lister {
	struct differ *differ;
	part_list *list;
	struct map opened; /* anonymous members' types: one that came twice would declare its names twice */
};

uint64_t member_key(const struct differ *differ, const struct member *member)
{
	/* gcc calls it _vptr.T, and clang _vptr$T. */
	if (member_has(member, DWARVES_MEMBER_VTABLE_POINTER))
		return key_mix(0, DWARVES_MEMBER_VTABLE_POINTER);
	return member->info.name ? key_of_name(differ->names, member->info.name)
				 : written_key(differ, member->info.type);
}

/* Overloads differ in their parameters, and in what `this` points to. */
uint64_t method_key(const struct differ *differ, const struct class_item *method)
{
	uint64_t key =
		key_mix(key_of_name(differ->names, method->name), method->flags & ITEM_REFERENCE_QUALIFIERS);

	for (uint32_t i = 0; i < method->type->key.field_count; i++)
		if (!parameter_is_hidden(method->type, i))
			key = key_mix(key, facts_of(differ, method->type->fields[i].type)->spelling);
	return key;
}

unsigned body_kind(const struct differ *differ, const struct dwarves_type *type)
{
	if (type->key.kind != DWARVES_ENUM)
		return type->key.kind == DWARVES_CLASS ? DWARVES_STRUCT : type->key.kind;

	/* The sign of a plain enum follows from its values, and not all debug information records it. */
	bool is_signed = !differ->has_btf && type_has(type, TRAIT_ENUM_CLASS) && type_is_signed(type);

	return is_signed ? DWARVES_OTHER : DWARVES_ENUM;
}

bool purity_differs(const struct dwarves_type *old_holder, const struct class_item *old,
		    const struct dwarves_type *new_holder, const struct class_item *new)
{
	return ((old->flags ^ new->flags) & ITEM_PURE) &&
	       (old_holder->notes & new_holder->notes & NOTE_CLANG);
}

static const struct class_item *virtual_from(const struct class_item *item)
{
	while (item && !(item->flags & ITEM_VIRTUAL))
		item = item->next;
	return item;
}

const struct class_item *first_virtual(const struct differ *differ, const struct dwarves_type *type)
{
	return type->listing && !differ->has_btf ? virtual_from(type->listing->items) : NULL;
}

const struct class_item *next_virtual(const struct class_item *item)
{
	return virtual_from(item->next);
}

static void add(struct lister *lister, struct paired_part part)
{
	differ_check(lister->differ, vector_push(lister->list, part));
}

static void list_members(struct lister *lister, const struct dwarves_type *type, uint64_t offset,
			 bool in_union)
{
	in_union |= type->key.kind == DWARVES_UNION;
	for (uint32_t i = 0; type->layout && i < type->layout->count; i++) {
		const struct member *member = &type->layout->members[i];
		const struct dwarves_type *inner = type_unqualified(member->info.type);

		if (member->info.name || inner->key.name || !inner->layout)
			add(lister,
			    (struct paired_part){ .part = { .member = member, .holder_offset = offset },
						  .name = member->info.name ?: inner->key.name,
						  .key = member_key(lister->differ, member),
						  .in_union = in_union });
		else if (!map_get(&lister->opened, (uintptr_t)inner) &&
			 differ_check(lister->differ, map_put(&lister->opened, (uintptr_t)inner, inner)))
			list_members(lister, inner, offset + member->info.bit_offset, in_union);
	}
}

static void list_parts(struct differ *differ, const struct dwarves_type *type, part_list *list)
{
	struct lister lister = { differ, list };

	list_members(&lister, type, 0, false);
	map_free(&lister.opened);
	for (uint32_t i = 0; i < type->key.enumerator_count; i++) {
		const struct dwarves_enumerator *enumerator = &type->enumerators[i];

		add(&lister,
		    (struct paired_part){
			    .part = { .enumerator = enumerator },
			    .name = enumerator->name,
			    .key = key_mix(key_of_name(differ->names, enumerator->name), DWARVES_ENUM) });
	}
	for (const struct class_item *item = first_virtual(differ, type); item; item = next_virtual(item))
		add(&lister,
		    (struct paired_part){ .part = { .method = item },
					  .name = item->name,
					  .key = key_mix(method_key(differ, item), DWARVES_FUNCTION) });
}

/* Parts with one key, as numbered names have, pair up in their order. */
static void index_parts(struct differ *differ, part_list *list, struct map *index)
{
	for (size_t i = list->count; i--;) {
		list->items[i].partner = map_get(index, list->items[i].key);
		differ_check(differ, map_put(index, list->items[i].key, &list->items[i]));
	}
}

void parts_pair(struct differ *differ, const struct dwarves_type *old, const struct dwarves_type *new,
		part_list lists[SIDES])
{
	struct map waiting = { 0 }; /* key -> the first new part without a partner, or `lists` for none */

	list_parts(differ, old, &lists[OLD]);
	list_parts(differ, new, &lists[NEW]);
	index_parts(differ, &lists[NEW], &waiting);
	for (size_t i = 0; i < lists[OLD].count; i++) {
		struct paired_part *part = &lists[OLD].items[i];
		void *found = map_get(&waiting, part->key);

		if (!found || found == lists)
			continue;
		part->partner = found;
		differ_check(differ, map_put(&waiting, part->key, (void *)part->partner->partner ?: lists));
	}
	for (size_t i = 0; i < lists[NEW].count; i++)
		lists[NEW].items[i].partner = NULL;
	for (size_t i = 0; i < lists[OLD].count; i++)
		if (lists[OLD].items[i].partner)
			lists[OLD].items[i].partner->partner = &lists[OLD].items[i];
	map_free(&waiting);
}
