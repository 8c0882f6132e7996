#include "model/complete.h"

struct replacer {
	struct dwarves_model *model;
	struct sameness *sameness;
	struct dwarves_type *(*replace)(struct replacer *replacer, const struct dwarves_type *type);
	struct map twins;   /* type -> an earlier compiler's description of it */
	struct map visited; /* by merge() */
	unsigned depth;
	bool out_of_memory;
};

/* @type, with the replacements of what it holds by value. */
static struct dwarves_type *rebuild(struct replacer *replacer, const struct dwarves_type *type)
{
	struct type_key key = type->key;
	struct field *fields = calloc(key.field_count + 1, sizeof(*fields));

	if (!fields) {
		replacer->out_of_memory = true;
		return NULL;
	}
	if (kind_wraps_target(key.kind)) {
		key.target = replacer->replace(replacer, key.target);
		if (type_has(type->key.target, TRAIT_SIZE_UNKNOWN) && key.target != type->key.target)
			type_key_derive_size(&key, type->notes);
	}
	for (uint32_t i = 0; i < key.field_count; i++) {
		fields[i] = type->fields[i];
		fields[i].type = replacer->replace(replacer, fields[i].type);
	}

	struct dwarves_type *whole = model_type(replacer->model, &key, fields, type->enumerators);

	free(fields);
	if (!whole) {
		replacer->out_of_memory = true;
		return NULL;
	}
	whole->notes |= type->notes & ~NOTE_HOLDS_DECLARATION;
	return whole;
}

static bool count_as_one(struct sameness *sameness, const struct dwarves_type *a,
			 const struct dwarves_type *b)
{
	if (a == b || sameness_of(sameness, a, SAME_TEXT) == sameness_of(sameness, b, SAME_TEXT))
		return true;
	return sameness->respells && sameness_of(sameness, a, SAME_ACROSS_COMPILERS) ==
					     sameness_of(sameness, b, SAME_ACROSS_COMPILERS);
}

/* Definitions that differ only in how complete they are count as one. */
static struct dwarves_type *only_definition(struct replacer *replacer, const struct dwarves_type *declaration)
{
	struct dwarves_type *only = NULL;

	for (const struct dwarves_type *each = declaration->definitions; each; each = each->definitions) {
		struct dwarves_type *whole = replacer->replace(replacer, each);

		if (only && !count_as_one(replacer->sameness, whole, only))
			return NULL;
		only = only ? only : whole;
	}
	return only;
}

static struct dwarves_type *complete(struct replacer *replacer, const struct dwarves_type *type)
{
	struct dwarves_type *partial = (struct dwarves_type *)type;

	if (type->completed || !(type->notes & NOTE_HOLDS_DECLARATION) || replacer->depth >= TYPE_DEPTH_LIMIT)
		return type_completed(type);
	/* Set first, so that definitions which claim to hold each other leave a declaration, not a cycle. */
	partial->completed = partial;
	replacer->depth++;

	struct dwarves_type *whole =
		type_has(type, TRAIT_DECLARATION) ? only_definition(replacer, type) : rebuild(replacer, type);

	replacer->depth--;
	if (whole && whole->depth <= TYPE_DEPTH_LIMIT && type_completed(whole) == whole) {
		partial->completed = whole;
		whole->completed = whole;
	}
	return partial->completed;
}

static bool visit_first(struct replacer *replacer, const struct dwarves_type *type)
{
	if (map_get(&replacer->visited, (uintptr_t)type))
		return false;
	replacer->out_of_memory |= !map_put(&replacer->visited, (uintptr_t)type, type);
	return !replacer->out_of_memory;
}

static struct dwarves_type *merge(struct replacer *replacer, const struct dwarves_type *type)
{
	struct dwarves_type *old = type_completed(type);
	bool holds_types = kind_is_aggregate(old->key.kind) || kind_wraps_target(old->key.kind);

	if (replacer->depth >= TYPE_DEPTH_LIMIT || !visit_first(replacer, old))
		return old;

	const struct dwarves_type *twin = map_get(&replacer->twins, (uintptr_t)old);

	if (!twin && !holds_types)
		return old;
	replacer->depth++;

	struct dwarves_type *new = twin ? merge(replacer, twin) : rebuild(replacer, old);

	/* A rebuilt type may turn out to be one that has a twin. */
	if (new && !twin)
		new = merge(replacer, new);
	replacer->depth--;
	if (!new || new->depth > TYPE_DEPTH_LIMIT)
		return old;
	new->notes |= old->notes & ~(uint64_t)NOTES_OF_DESCRIPTION;
	old->completed = new;
	return new;
}

static bool move_listing(struct dwarves_model *model, struct dwarves_type *old)
{
	const struct listing *listing = old->listing;
	struct dwarves_type *new = type_completed(old);

	old->listing = NULL;
	if (type_has(old, TRAIT_DECLARATION))
		return true;
	if (!model_list(model, new, (struct rank){ .unit = old->first_unit, .sequence = listing->sequence },
			&listing->position))
		return false;
	for (const struct class_item *item = listing->items; item; item = item->next)
		if (!model_add_item(model, new, item))
			return false;
	return true;
}

static bool replace_all(struct replacer *replacer)
{
	const type_list *all = &replacer->model->all;
	size_t count = all->count;

	for (size_t i = 0; i < count && !replacer->out_of_memory; i++)
		replacer->replace(replacer, all->items[i]);
	for (size_t i = 0; i < count && !replacer->out_of_memory; i++) {
		struct dwarves_type *type = all->items[i];

		if (type->listing && type_completed(type) != type && !move_listing(replacer->model, type))
			return false;
	}
	return !replacer->out_of_memory;
}

bool model_complete(struct dwarves_model *model, struct sameness *sameness)
{
	return replace_all(&(struct replacer){ .model = model, .sameness = sameness, .replace = complete });
}

/*
 * Two descriptions by one compiler are twins only if nothing but spelling differs, as it may between
 * versions. Otherwise `struct s { uid_t id; }` and `struct s { unsigned id; }` would merge just because clang
 * built a third file.
 */
static bool find_twins(struct replacer *replacer)
{
	struct map firsts = { 0 };
	bool sound = true;

	for (size_t i = 0; sound && i < replacer->model->listed.count; i++) {
		const struct dwarves_type *type = replacer->model->listed.items[i];
		bool is_clang = type->notes & NOTE_CLANG;

		if (type->key.kind == DWARVES_BASE || type_has(type, TRAIT_DECLARATION | TRAIT_FOREIGN))
			continue;

		uint64_t strict = sameness_of(replacer->sameness, type, SAME_BUT_SPELLING);
		uint64_t loose = ~sameness_of(replacer->sameness, type, SAME_ACROSS_COMPILERS);
		const struct dwarves_type *twin = map_get(&firsts, strict);

		/* Without a name, only the typedefs of its members tell a struct from others of its shape. */
		if (!twin && type->key.name)
			twin = map_get(&firsts, loose + !is_clang);
		if (twin)
			sound = map_put(&replacer->twins, (uintptr_t)type, twin);
		else
			sound = map_put(&firsts, strict, type) && (map_get(&firsts, loose + is_clang) ||
								   map_put(&firsts, loose + is_clang, type));
	}
	map_free(&firsts);
	return sound;
}

bool model_merge_compilers(struct dwarves_model *model, struct sameness *sameness)
{
	struct replacer replacer = { .model = model, .sameness = sameness, .replace = merge };
	bool sound = find_twins(&replacer) && replace_all(&replacer);

	map_free(&replacer.twins);
	map_free(&replacer.visited);
	return sound;
}
