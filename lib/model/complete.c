#include "model/complete.h"

#include "model/alike.h"

struct completer {
	struct dwarves_model *model;
	unsigned depth;
	bool out_of_memory;
};

static struct dwarves_type *complete(struct completer *completer, const struct dwarves_type *type);

/* Definitions that differ only in how complete they are, or that read alike, count as one. */
static struct dwarves_type *only_definition(struct completer *completer,
					    const struct dwarves_type *declaration)
{
	struct dwarves_type *only = NULL;

	for (const struct dwarves_type *each = declaration->definitions; each; each = each->definitions) {
		struct dwarves_type *whole = complete(completer, each);

		if (only && !types_read_alike(whole, only))
			return NULL;
		only = only ? only : whole;
	}
	return only;
}

static struct dwarves_type *rebuild(struct completer *completer, const struct dwarves_type *type)
{
	struct type_key key = type->key;
	struct field *fields = calloc(key.field_count + 1, sizeof(*fields));

	if (!fields) {
		completer->out_of_memory = true;
		return NULL;
	}
	if (kind_wraps_target(key.kind)) {
		key.target = complete(completer, key.target);
		if (key.target != type->key.target)
			type_key_derive_size(&key, type->notes);
	}
	for (uint32_t i = 0; i < key.field_count; i++) {
		fields[i] = type->fields[i];
		fields[i].type = complete(completer, fields[i].type);
	}

	struct dwarves_type *whole = model_type(completer->model, &key, fields, type->enumerators);

	free(fields);
	if (!whole) {
		completer->out_of_memory = true;
		return NULL;
	}
	whole->notes |= type->notes & ~NOTE_HOLDS_DECLARATION;
	return whole;
}

static struct dwarves_type *complete(struct completer *completer, const struct dwarves_type *type)
{
	struct dwarves_type *partial = (struct dwarves_type *)type;

	if (type->completed || !(type->notes & NOTE_HOLDS_DECLARATION) ||
	    completer->depth >= TYPE_DEPTH_LIMIT)
		return type_completed(type);
	/* Set first, so that definitions which claim to hold each other leave a declaration, not a cycle. */
	partial->completed = partial;
	completer->depth++;

	struct dwarves_type *whole = type_has(type, TRAIT_DECLARATION) ? only_definition(completer, type)
								       : rebuild(completer, type);

	completer->depth--;
	if (whole && whole->depth <= TYPE_DEPTH_LIMIT && type_completed(whole) == whole) {
		partial->completed = whole;
		whole->completed = whole;
	}
	return partial->completed;
}

static bool move_listing(struct dwarves_model *model, struct dwarves_type *partial)
{
	const struct listing *listing = partial->listing;

	partial->listing = NULL;
	if (type_has(partial, TRAIT_DECLARATION))
		return true;
	if (!model_list(model, partial->completed, (struct rank){ partial->first_unit, listing->sequence },
			&listing->position))
		return false;
	for (const struct class_item *item = listing->items; item; item = item->next)
		if (!model_add_item(model, partial->completed, item))
			return false;
	return true;
}

bool model_complete(struct dwarves_model *model)
{
	struct completer completer = { .model = model };
	size_t count = model->all.count;

	for (size_t i = 0; i < count && !completer.out_of_memory; i++)
		complete(&completer, model->all.items[i]);
	for (size_t i = 0; i < count && !completer.out_of_memory; i++) {
		struct dwarves_type *type = model->all.items[i];

		if (type->listing && type_completed(type) != type && !move_listing(model, type))
			return false;
	}
	return !completer.out_of_memory;
}
