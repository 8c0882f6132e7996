/* What is left to do when every unit has been read. */
#include "model/binding.h"
#include "model/complete.h"
#include "model/lost_types.h"
#include "model/names.h"
#include "model/program_symbols.h"
#include "model/ranked.h"
#include "model/short_names.h"

static int compare_items(const void *left, const void *right)
{
	const struct class_item *a = *(struct class_item *const *)left,
				*b = *(struct class_item *const *)right;

	return COMPARE(a->fields_before, b->fields_before) ?: rank_compare(a->rank, b->rank);
}

static int compare_units(const void *left, const void *right)
{
	return COMPARE(((const struct unit_record *)left)->rank, ((const struct unit_record *)right)->rank);
}

static int compare_problems(const void *left, const void *right)
{
	const struct problem *a = left, *b = right;

	return COMPARE(a->rank, b->rank);
}

/* With @only_tags, just those that chain_definitions() needs. */
static bool list_in_order(struct dwarves_model *model, bool only_tags)
{
	VECTOR(struct ranked) ranked = { 0 };
	bool sound = true;

	for (size_t i = 0; sound && i < model->all.count; i++) {
		struct dwarves_type *type = model->all.items[i];

		if (type->listing &&
		    (!only_tags || (type_is_named_tag(type) && !type_has(type, TRAIT_DECLARATION))))
			sound = vector_push(&ranked,
					    (struct ranked){ .rank = { .unit = type->first_unit,
								       .sequence = type->listing->sequence },
							     .item = type });
	}
	vector_sort(&ranked, compare_ranked);
	sound = sound && vector_reserve(&model->listed, ranked.count);
	model->listed.count = sound ? ranked.count : 0;
	for (size_t i = 0; i < model->listed.count; i++)
		model->listed.items[i] = ranked.items[i].item;
	vector_free(&ranked);
	return sound;
}

/* Chain the definitions of each name from its declarations, in the order of the input. */
static bool chain_definitions(struct dwarves_model *model, struct sameness *sameness)
{
	struct map firsts = { 0 };
	bool sound = true;

	for (size_t i = model->listed.count; sound && i--;) {
		struct dwarves_type *type = model->listed.items[i];

		if (type_is_named_tag(type) && !type_has(type, TRAIT_DECLARATION)) {
			uint64_t key = sameness_of_name(sameness, type);

			type->definitions = map_get(&firsts, key);
			sound = map_put(&firsts, key, type);
		}
	}
	for (size_t i = 0; sound && i < model->all.count; i++) {
		struct dwarves_type *type = model->all.items[i];

		if (type_is_named_tag(type) && type_has(type, TRAIT_DECLARATION))
			type->definitions = map_get(&firsts, sameness_of_name(sameness, type));
		else if (!type->listing)
			type->definitions = NULL;
	}
	map_free(&firsts);
	return sound;
}

/* Each compiler describes a method in its own words. Of the sorted @items, keep the first description. */
static bool drop_respelled_items(struct sameness *sameness, struct class_item **items, size_t *count)
{
	struct map seen = { 0 };
	size_t kept = 0;
	bool sound = true;

	for (size_t i = 0; i < *count && sound; i++) {
		uint64_t key = sameness_of_item(sameness, items[i]);
		struct class_item *first = map_get(&seen, key);

		/* Only clang++ tells that a method is pure. */
		if (first) {
			first->flags |= items[i]->flags & ITEM_PURE;
			continue;
		}
		sound = map_put(&seen, key, items[i]);
		items[kept++] = items[i];
	}
	*count = kept;
	map_free(&seen);
	return sound;
}

static bool sort_items(struct dwarves_model *model, struct sameness *sameness)
{
	VECTOR(struct class_item *) items = { 0 };
	bool sound = true;

	for (size_t i = 0; i < model->listed.count && sound; i++) {
		struct listing *listing = model->listed.items[i]->listing;

		for (struct class_item *item = listing->items; item && sound; item = item->next)
			sound = vector_push(&items, item);
		vector_sort(&items, compare_items);
		if (sameness->respells && sound)
			sound = drop_respelled_items(sameness, items.items, &items.count);
		for (listing->items = NULL; items.count; items.count--) {
			items.items[items.count - 1]->next = listing->items;
			listing->items = items.items[items.count - 1];
		}
	}
	vector_free(&items);
	return sound;
}

/* Note how the types without a name of their own are reached. */
static void note_uses(const struct dwarves_type *type)
{
	if (type->key.kind == DWARVES_TYPEDEF && !type_unqualified(type->key.target)->key.name)
		((struct dwarves_type *)type_unqualified(type->key.target))->notes |= NOTE_TYPEDEFED;
	for (uint32_t i = 0; kind_is_aggregate(type->key.kind) && i < type->key.field_count; i++) {
		const struct dwarves_type *inner = type->fields[i].type;

		if ((type->fields[i].flags & DWARVES_MEMBER_VARIANT) && type_has(type, TRAIT_RUST))
			((struct dwarves_type *)inner)->notes |= NOTE_VARIANT_PAYLOAD;
		while (!inner->key.name && !kind_is_tagged(inner->key.kind) && inner->key.target)
			inner = inner->key.target;
		if (!inner->key.name)
			((struct dwarves_type *)inner)->notes |= NOTE_NESTED;
	}
}

static bool link_units(struct dwarves_model *model)
{
	vector_sort(&model->units, compare_units);
	for (size_t i = model->units.count; i--;) {
		struct dwarves_unit *unit = &model->units.items[i].unit;
		const struct dwarves_type **types = (const struct dwarves_type **)unit->types;
		size_t kept = 0;

		for (size_t j = 0; j < unit->type_count; j++) {
			const struct dwarves_type *type = type_completed(types[j]);
			const struct unit_link *later = type->listing->units;

			if (later && later->unit == i)
				continue;
			type->listing->units =
				arena_copy(&model->arena, &(struct unit_link){ later, i }, sizeof(*later));
			if (!type->listing->units)
				return false;
			types[kept++] = type;
		}
		unit->type_count = kept;
	}
	return true;
}

/* Declarations are found by name, but are not among the model's types; nor are the parts of a variant. */
static void hide_parts(struct dwarves_model *model)
{
	size_t kept = 0;

	for (size_t i = 0; i < model->listed.count; i++) {
		struct dwarves_type *type = model->listed.items[i];

		if (!type_has(type, TRAIT_DECLARATION) && !(type->notes & NOTE_VARIANT_PAYLOAD))
			model->listed.items[kept++] = type;
	}
	model->listed.count = kept;
}

/* Leave one object for each type, and bind the declarations. */
static bool merge_types(struct dwarves_model *model, struct sameness *sameness)
{
	if (!chain_definitions(model, sameness) || !model_complete(model, sameness) ||
	    !list_in_order(model, false))
		return false;
	if (sameness->respells && !(model_merge_compilers(model, sameness) && list_in_order(model, false)))
		return false;
	return chain_definitions(model, sameness);
}

static bool finish_types(struct dwarves_model *model, struct sameness *sameness)
{
	if (!list_in_order(model, !model_has_several_compilers(model)) || !sameness_start(sameness, model) ||
	    !merge_types(model, sameness))
		return false;
	for (size_t i = 0; i < model->listed.count; i++)
		note_uses(model->listed.items[i]);
	if (!sort_items(model, sameness) || !link_units(model) ||
	    (model->wants_short_names && !short_names_apply(model)) || !names_index(model) ||
	    (model->program && !program_finish(model)))
		return false;
	hide_parts(model);
	sameness_link_alike(sameness, model);
	return bindings_make(model);
}

struct dwarves_error *model_finish_but_symbols(struct dwarves_model *model)
{
	struct sameness sameness = { 0 };
	bool sound = finish_types(model, &sameness);

	if (!sameness_finish(&sameness) || !sound || !lost_types_report(model))
		return error_no_memory();
	vector_sort(&model->problems, compare_problems);
	shared_set_free(&model->strings);
	shared_set_free(&model->types);
	shared_set_free(&model->others);
	return NULL;
}

struct dwarves_error *model_finish(struct dwarves_model *model)
{
	struct dwarves_error *error = model_finish_but_symbols(model);

	return error || !model->program || symbols_account(model->program) ? error : error_no_memory();
}
