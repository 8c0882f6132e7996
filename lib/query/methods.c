#include "query/methods.h"

#include "model/program.h"
#include "query/namesakes.h"

/* What a typedef or qualifier wraps; NULL for any other type. */
static const struct dwarves_type *unwrap(const struct dwarves_type *type)
{
	return type->key.kind == DWARVES_TYPEDEF || kind_is_qualifier(type->key.kind) ? type->key.target
										      : NULL;
}

const struct dwarves_type *type_pointee(const struct dwarves_type *type)
{
	type = type_strip(type);
	return kind_is_pointer(type->key.kind) && type->key.kind != DWARVES_MEMBER_POINTER ? type->key.target
											   : NULL;
}

/* All the typedefs of a struct mean one class, which goes by its innermost name. `u32` is not any integer. */
static const struct dwarves_type *proper_name(const struct dwarves_type *type)
{
	if (!kind_is_tagged(type_strip(type)->key.kind))
		return type;
	for (const struct dwarves_type *inner = type; inner; inner = unwrap(inner))
		type = inner->key.name ? inner : type;
	return type;
}

/* The first letter spares most of the hashing. */
static bool are_namesakes(const struct dwarves_type *a, const struct dwarves_type *b)
{
	return a == b || (a->key.name && b->key.name && *a->key.name == *b->key.name &&
			  namesake_key(a) == namesake_key(b));
}

int method_parameter(const struct dwarves_type *type, const struct dwarves_type *prototype)
{
	type = proper_name(type);
	for (uint32_t i = 0; prototype->key.kind == DWARVES_FUNCTION && i < prototype->key.field_count; i++)
		for (const struct dwarves_type *to = type_pointee(prototype->fields[i].type); to;
		     to = unwrap(to))
			if (are_namesakes(to, type))
				return (int)i;
	return -1;
}

struct tally {
	uint64_t methods;
	const struct dwarves_type *const *last_function; /* so that two parameters count once */
};

/* @slot is where a function keeps its prototype, which tells it from other functions. */
static void tally_function(const struct map *tallies, const struct dwarves_type *const *slot)
{
	const struct dwarves_type *prototype = *slot;

	for (uint32_t i = 0; i < prototype->key.field_count; i++) {
		for (const struct dwarves_type *to = type_pointee(prototype->fields[i].type); to;
		     to = unwrap(to)) {
			struct tally *tally = map_get(tallies, namesake_key(to));

			if (tally && tally->last_function != slot)
				*tally = (struct tally){ .methods = tally->methods + 1,
							 .last_function = slot };
		}
	}
}

struct dwarves_error *methods_count(const struct dwarves_model *model,
				    const struct dwarves_type *const *types, size_t count, uint64_t *counts)
{
	struct tally *storage = calloc(count + 1, sizeof(*storage));
	struct map tallies = { 0 };
	bool sound = storage;

	for (size_t i = 0; i < count && sound; i++)
		sound = map_put(&tallies, namesake_key(proper_name(types[i])), &storage[i]);
	for (size_t i = 0; sound && model->program && i < model->program->functions.count; i++)
		tally_function(&tallies, &model->program->functions.items[i]->info.entity->type);
	for (size_t i = 0; i < count && sound; i++)
		counts[i] = ((struct tally *)map_get(&tallies, namesake_key(proper_name(types[i]))))->methods;
	map_free(&tallies);
	free(storage);
	return sound ? NULL : error_no_memory();
}
