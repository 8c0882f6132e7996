#include "btf/write/variants.h"

#include <string.h>

#include "base/util.h"

struct family {
	struct variant *first;
	const struct variant *by_unit[]; /* NULL where the type is not defined */
};

/* The units of one variant that agree on what its references mean, as far as each knows. */
struct group {
	const struct variant **meanings; /* for each reference; NULL while no unit has defined it */
	struct unit_link *first, *last;
};

struct search {
	struct variants *variants;
	VECTOR(const struct dwarves_type *)
	references; /* the named tags in one type, where variants matter */
	struct map seen;
	VECTOR(struct group) groups;
	struct arena scratch;
	bool has_split;
};

static struct family *family_of(const struct variants *variants, const struct dwarves_type *type)
{
	return map_get(&variants->by_type, (uintptr_t)type);
}

const struct variant *variants_of(const struct variants *variants, const struct dwarves_type *type)
{
	const struct family *family = family_of(variants, type);

	return family ? family->first : NULL;
}

static const struct variant *meaning_in(const struct variants *variants, const struct dwarves_type *type,
					uint64_t unit)
{
	bool is_declaration = type_has(type, TRAIT_DECLARATION);

	for (const struct dwarves_type *each = is_declaration ? type->definitions : type; each;
	     each = is_declaration ? each->definitions : NULL) {
		const struct family *family = family_of(variants, each);

		if (family && family->by_unit[unit])
			return family->by_unit[unit];
	}
	return NULL;
}

const struct variant *variants_bind(const struct variants *variants, const struct dwarves_type *type,
				    const struct unit_link *units)
{
	const struct variant *found = NULL;

	for (; units && !found; units = units->next)
		found = meaning_in(variants, type, units->unit);
	return found;
}

static void assign_units(struct family *family, const struct variant *variant)
{
	for (const struct unit_link *link = variant->units; link; link = link->next)
		family->by_unit[link->unit] = variant;
}

/* The family of a listed type, which starts as one variant. NULL when memory runs out. */
static struct family *found_family(struct variants *variants, const struct dwarves_type *type)
{
	struct family *family = family_of(variants, type);

	if (family)
		return family;
	family = arena_zalloc(&variants->arena,
			      sizeof(*family) + variants->model->units.count * sizeof(void *));
	if (!family)
		return NULL;
	family->first = arena_copy(&variants->arena, &(struct variant){ type, type->listing->units },
				   sizeof(struct variant));
	if (!family->first || !map_put(&variants->by_type, (uintptr_t)type, family))
		return NULL;
	assign_units(family, family->first);
	return family;
}

static bool has_dependent_part(const struct variants *variants, const struct dwarves_type *type)
{
	for (uint32_t i = 0; i < type->key.field_count; i++)
		if (variants_matter(variants, type->fields[i].type))
			return true;
	return type->key.target && variants_matter(variants, type->key.target);
}

static bool is_dependent(const struct variants *variants, const struct dwarves_type *type)
{
	if (!type_is_named_tag(type))
		return has_dependent_part(variants, type);
	if (type_has(type, TRAIT_DECLARATION))
		return type->definitions && family_of(variants, type->definitions);

	const struct variant *first = variants_of(variants, type);

	return first && first->next;
}

static bool mark_dependents(struct variants *variants)
{
	const type_list *all = &variants->model->all;

	for (size_t i = 0; i < all->count; i++)
		if (is_dependent(variants, all->items[i]) &&
		    !map_put(&variants->dependent, (uintptr_t)all->items[i], all->items[i]))
			return false;
	return true;
}

static bool collect_references(struct search *search, const struct dwarves_type *type)
{
	for (uint32_t i = 0; i <= type->key.field_count; i++) {
		const struct dwarves_type *part =
			i < type->key.field_count ? type->fields[i].type : type->key.target;

		if (!part || !variants_matter(search->variants, part) ||
		    map_get(&search->seen, (uintptr_t)part))
			continue;
		if (!map_put(&search->seen, (uintptr_t)part, part) ||
		    !(type_is_named_tag(part) ? vector_push(&search->references, part)
					      : collect_references(search, part)))
			return false;
	}
	return true;
}

static bool agree(const struct variant **one, const struct variant **other, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (one[i] && other[i] && one[i] != other[i])
			return false;
	return true;
}

/* Put @unit in the first group that it agrees with. @meanings is room for its own. */
static bool join_group(struct search *search, uint64_t unit, const struct variant **meanings)
{
	size_t count = search->references.count, at = 0;
	struct unit_link *link =
		arena_copy(&search->scratch, &(struct unit_link){ .unit = unit }, sizeof(*link));

	for (size_t i = 0; i < count; i++)
		meanings[i] = meaning_in(search->variants, search->references.items[i], unit);
	while (at < search->groups.count && !agree(search->groups.items[at].meanings, meanings, count))
		at++;
	if (!link)
		return false;
	if (at == search->groups.count) {
		const struct variant **copy = arena_copy(&search->scratch, meanings, count * sizeof(void *));

		return copy && vector_push(&search->groups, (struct group){ copy, link, link });
	}

	struct group *group = &search->groups.items[at];

	for (size_t i = 0; i < count; i++)
		group->meanings[i] = group->meanings[i] ?: meanings[i];
	group->last->next = link;
	group->last = link;
	return true;
}

static bool group_units(struct search *search, const struct unit_link *units)
{
	arena_reset(&search->scratch);
	search->groups.count = 0;

	const struct variant **meanings =
		arena_alloc(&search->scratch, search->references.count * sizeof(void *));

	for (; meanings && units; units = units->next)
		if (!join_group(search, units->unit, meanings))
			return false;
	return meanings;
}

static const struct unit_link *keep_units(struct arena *arena, const struct unit_link *units)
{
	const struct unit_link *first = NULL, **end = &first;

	for (; units; units = units->next) {
		struct unit_link *link = arena_copy(arena, units, sizeof(*link));

		if (!link)
			return NULL;
		*end = link;
		end = &link->next;
	}
	return first;
}

/* @variant keeps the first group, and a new variant follows it for each of the others. */
static bool split(struct search *search, struct family *family, struct variant *variant)
{
	struct arena *arena = &search->variants->arena;

	for (size_t i = 0; i < search->groups.count; i++) {
		if (i) {
			variant->next = arena_copy(arena, variant, sizeof(*variant));
			variant = variant->next;
		}
		if (!variant || !(variant->units = keep_units(arena, search->groups.items[i].first)))
			return false;
		assign_units(family, variant);
	}
	search->has_split = true;
	return true;
}

static bool examine(struct search *search, const struct dwarves_type *type)
{
	struct family *family = family_of(search->variants, type);

	search->references.count = 0;
	map_free(&search->seen);
	if (!collect_references(search, type))
		return false;
	if (!family) {
		if (!group_units(search, type->listing->units))
			return false;
		if (search->groups.count < 2)
			return true;
		family = found_family(search->variants, type);
		return family && split(search, family, family->first);
	}
	for (struct variant *variant = family->first; variant; variant = variant->next)
		if (!group_units(search, variant->units) ||
		    (search->groups.count > 1 && !split(search, family, variant)))
			return false;
	return true;
}

static bool found_namesakes(struct variants *variants)
{
	for (size_t i = 0; i < variants->model->all.count; i++) {
		const struct dwarves_type *type = variants->model->all.items[i];

		if (!type_has(type, TRAIT_DECLARATION) || !type->definitions ||
		    !type->definitions->definitions)
			continue;
		for (const struct dwarves_type *each = type->definitions; each; each = each->definitions)
			if (!found_family(variants, each))
				return false;
	}
	return true;
}

bool variants_find(struct variants *variants, const struct dwarves_model *model)
{
	struct search search = { variants };

	variants->model = model;

	bool sound = found_namesakes(variants);

	for (search.has_split = variants->by_type.count; sound && search.has_split;) {
		search.has_split = false;
		sound = mark_dependents(variants);
		for (size_t i = 0; sound && i < model->listed.count; i++) {
			const struct dwarves_type *type = model->listed.items[i];

			if (type->key.name && has_dependent_part(variants, type))
				sound = examine(&search, type);
		}
	}
	vector_free(&search.references);
	vector_free(&search.groups);
	map_free(&search.seen);
	arena_free(&search.scratch);
	return sound;
}

void variants_free(struct variants *variants)
{
	map_free(&variants->by_type);
	map_free(&variants->dependent);
	arena_free(&variants->arena);
}
