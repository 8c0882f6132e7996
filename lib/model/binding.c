/*
 * Bindings are found by splitting. Each definition starts with one. The units of a binding are then grouped
 * by what its references mean in them, and each group becomes a binding, until a pass over the types splits
 * none.
 */
#include "model/binding.h"

#include <string.h>

/* What a definition has if its name is ambiguous, or if it has several bindings. */
struct bindings {
	struct binding first;
	struct map by_unit;	/* unit -> struct binding; empty while there is only one */
	struct map definitions; /* of a name's first definition: unit -> the bindings of its namesake there */
	struct bindings *next;	/* in the model */
};

/* The units of one binding that agree on what its references mean, as far as each knows. */
struct group {
	const struct binding **meanings; /* for each reference; NULL while no unit has defined it */
	bool has_gaps;			 /* one of those is NULL */
	struct unit_link *first, *last;
};

struct search {
	struct dwarves_model *model;
	/* The named tags in one type that depend on the unit. */
	VECTOR(const struct dwarves_type *) references;
	struct map seen;
	VECTOR(struct group *) groups;
	struct map by_meanings; /* hash of its meanings -> a group without gaps */
	struct arena scratch;
	bool has_split;
};

static struct bindings *all_bindings(const struct dwarves_type *type)
{
	return type->listing ? type->listing->bindings : NULL;
}

const struct binding *bindings_of(const struct dwarves_type *type)
{
	const struct bindings *bindings = all_bindings(type);

	return bindings ? &bindings->first : NULL;
}

static const struct binding *meaning_in(const struct dwarves_type *type, uint64_t unit)
{
	bool is_declaration = type_has(type, TRAIT_DECLARATION);
	const struct dwarves_type *definition = is_declaration ? type->definitions : type;
	const struct bindings *bindings = definition ? all_bindings(definition) : NULL;

	if (bindings && type_is_ambiguous(type))
		bindings = map_get(&bindings->definitions, unit);
	if (!bindings)
		return NULL;
	return bindings->first.next ? map_get(&bindings->by_unit, unit) : &bindings->first;
}

const struct binding *binding_in(const struct dwarves_type *type, const struct unit_link *units)
{
	const struct binding *found = NULL;

	for (; units && !found && type_depends_on_unit(type); units = units->next)
		found = meaning_in(type, units->unit);
	return found;
}

const struct dwarves_type *type_definition_in(const struct dwarves_type *type, const struct unit_link *units)
{
	const struct dwarves_type *found = NULL;

	if (!type_is_ambiguous(type))
		return type_has(type, TRAIT_DECLARATION) ? type->definitions : type;
	for (; units; units = units->next) {
		const struct binding *binding = meaning_in(type, units->unit);

		if (binding && found && binding->type != found)
			return NULL;
		found = binding ? binding->type : found;
	}
	return found;
}

const struct dwarves_type *type_definition(const struct dwarves_type *type, const struct dwarves_type *holder)
{
	return type_definition_in(type, holder && holder->listing ? holder->listing->units : NULL);
}

/* The bindings of a listed type, which start as one. NULL when memory runs out. */
static struct bindings *start_bindings(struct dwarves_model *model, const struct dwarves_type *type)
{
	if (type->listing->bindings)
		return type->listing->bindings;

	struct bindings *bindings = arena_zalloc(&model->arena, sizeof(*bindings));

	if (!bindings)
		return NULL;
	bindings->first = (struct binding){ .type = type, .units = type->listing->units };
	bindings->next = model->bindings;
	model->bindings = type->listing->bindings = bindings;
	return bindings;
}

static bool has_dependent_part(const struct dwarves_type *type)
{
	for (uint32_t i = 0; i < type->key.field_count; i++)
		if (type_depends_on_unit(type->fields[i].type))
			return true;
	return type->key.target && type_depends_on_unit(type->key.target);
}

static bool is_dependent(const struct dwarves_type *type)
{
	if (!type_is_named_tag(type))
		return has_dependent_part(type);
	if (type_has(type, TRAIT_DECLARATION))
		return type->definitions && all_bindings(type->definitions);

	const struct binding *first = bindings_of(type);

	return first && first->next;
}

static void mark_dependents(const type_list *all)
{
	for (size_t i = 0; i < all->count; i++)
		if (!type_depends_on_unit(all->items[i]) && is_dependent(all->items[i]))
			all->items[i]->notes |= NOTE_DEPENDS_ON_UNIT;
}

static bool collect_references(struct search *search, const struct dwarves_type *type)
{
	for (uint32_t i = 0; i <= type->key.field_count; i++) {
		const struct dwarves_type *part =
			i < type->key.field_count ? type->fields[i].type : type->key.target;

		if (!part || !type_depends_on_unit(part) || map_get(&search->seen, (uintptr_t)part))
			continue;
		if (!map_put(&search->seen, (uintptr_t)part, part) ||
		    !(type_is_named_tag(part) ? vector_push(&search->references, part)
					      : collect_references(search, part)))
			return false;
	}
	return true;
}

static bool agree(const struct binding **one, const struct binding **other, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (one[i] && other[i] && one[i] != other[i])
			return false;
	return true;
}

static bool has_gaps(const struct binding **meanings, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!meanings[i])
			return true;
	return false;
}

static uint64_t hash_of_meanings(const struct binding **meanings, size_t count)
{
	return identity_of(meanings, count * sizeof(void *), 0).low;
}

/* The first group that does not contradict @meanings, or NULL. */
static struct group *find_group(const struct search *search, const struct binding **meanings)
{
	size_t count = search->references.count, groups = search->groups.count;

	/* Where nothing has gaps, to agree is to be equal. That spares thousands of namesakes a scan each. */
	if (groups > 1 && search->by_meanings.count == groups && !has_gaps(meanings, count))
		return map_get(&search->by_meanings, hash_of_meanings(meanings, count));
	for (size_t i = 0; i < groups; i++)
		if (agree(search->groups.items[i]->meanings, meanings, count))
			return search->groups.items[i];
	return NULL;
}

static struct group *new_group(struct search *search)
{
	struct group *group = arena_zalloc(&search->scratch, sizeof(*group));

	if (!group)
		return NULL;
	group->has_gaps = true;
	group->meanings = arena_zalloc(&search->scratch, search->references.count * sizeof(void *));
	return group->meanings && vector_push(&search->groups, group) ? group : NULL;
}

/* Put @unit in the first group that it agrees with. @meanings is room for its own. */
static bool join_group(struct search *search, uint64_t unit, const struct binding **meanings)
{
	size_t count = search->references.count;
	struct unit_link *link =
		arena_copy(&search->scratch, &(struct unit_link){ .unit = unit }, sizeof(*link));

	for (size_t i = 0; i < count; i++)
		meanings[i] = meaning_in(search->references.items[i], unit);

	struct group *group = find_group(search, meanings) ?: new_group(search);

	if (!link || !group)
		return false;
	if (group->last)
		group->last->next = link;
	else
		group->first = link;
	group->last = link;
	if (!group->has_gaps)
		return true;
	for (size_t i = 0; i < count; i++)
		group->meanings[i] = group->meanings[i] ?: meanings[i];
	group->has_gaps = has_gaps(group->meanings, count);
	return group->has_gaps ||
	       map_put(&search->by_meanings, hash_of_meanings(group->meanings, count), group);
}

static bool group_units(struct search *search, const struct unit_link *units)
{
	arena_reset(&search->scratch);
	map_free(&search->by_meanings);
	search->groups.count = 0;
	if (!units || !units->next)
		return true;

	const struct binding **meanings =
		arena_alloc(&search->scratch, search->references.count * sizeof(void *));

	for (; meanings && units; units = units->next)
		if (!join_group(search, units->unit, meanings))
			return false;
	return meanings;
}

static bool assign_units(struct arena *arena, struct bindings *bindings, struct binding *binding,
			 const struct unit_link *units)
{
	for (const struct unit_link **end = &binding->units; units; units = units->next) {
		struct unit_link *link =
			arena_copy(arena, &(struct unit_link){ .unit = units->unit }, sizeof(*link));

		if (!link || !map_put(&bindings->by_unit, link->unit, binding))
			return false;
		*end = link;
		end = &link->next;
	}
	return true;
}

/* @binding keeps the first group, and a new binding follows it for each of the others. */
static bool split(struct search *search, struct bindings *bindings, struct binding *binding)
{
	struct arena *arena = &search->model->arena;

	for (size_t i = 0; i < search->groups.count; i++) {
		if (i) {
			binding->next = arena_copy(arena, binding, sizeof(*binding));
			binding = binding->next;
		}
		if (!binding || !assign_units(arena, bindings, binding, search->groups.items[i]->first))
			return false;
	}
	search->has_split = true;
	return true;
}

static bool examine(struct search *search, const struct dwarves_type *type)
{
	struct bindings *bindings = all_bindings(type);

	search->references.count = 0;
	map_free(&search->seen);
	if (!collect_references(search, type))
		return false;
	if (!bindings) {
		if (!group_units(search, type->listing->units))
			return false;
		if (search->groups.count < 2)
			return true;
		bindings = start_bindings(search->model, type);
		return bindings && split(search, bindings, &bindings->first);
	}
	for (struct binding *binding = &bindings->first; binding; binding = binding->next)
		if (!group_units(search, binding->units) ||
		    (search->groups.count > 1 && !split(search, bindings, binding)))
			return false;
	return true;
}

/* Record which unit has which of the definitions that are chained from @first. */
static bool start_namesakes(struct dwarves_model *model, const struct dwarves_type *first)
{
	for (const struct dwarves_type *each = first; each; each = each->definitions) {
		const struct bindings *bindings = start_bindings(model, each);

		if (!bindings)
			return false;

		struct map *definitions = &all_bindings(first)->definitions;

		for (const struct unit_link *link = each->listing->units; link; link = link->next)
			if (!map_get(definitions, link->unit) && !map_put(definitions, link->unit, bindings))
				return false;
	}
	return true;
}

bool bindings_make(struct dwarves_model *model)
{
	struct search search = { .model = model };
	bool sound = true;

	for (size_t i = 0; sound && model->units.count && i < model->all.count; i++) {
		const struct dwarves_type *type = model->all.items[i];

		if (type_is_ambiguous(type) && !all_bindings(type->definitions))
			sound = start_namesakes(model, type->definitions);
	}
	for (search.has_split = model->bindings; sound && search.has_split;) {
		search.has_split = false;
		mark_dependents(&model->all);
		for (size_t i = 0; sound && i < model->listed.count; i++) {
			const struct dwarves_type *type = model->listed.items[i];

			if (type->key.name && has_dependent_part(type))
				sound = examine(&search, type);
		}
	}
	vector_free(&search.references);
	vector_free(&search.groups);
	map_free(&search.seen);
	map_free(&search.by_meanings);
	arena_free(&search.scratch);
	return sound;
}

void bindings_free(struct dwarves_model *model)
{
	for (struct bindings *each = model->bindings; each; each = each->next) {
		map_free(&each->by_unit);
		map_free(&each->definitions);
	}
}
