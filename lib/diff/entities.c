/* Pairing and comparing functions and variables. */
#include "diff/pairing.h"

static const char *const linkage_words[] = { "static",
					     "external",
					     "exported",
					     "static thread-local",
					     "external thread-local",
					     "exported thread-local" };

/* A function or a variable of one build. */
struct item {
	const struct dwarves_entity *entity;
	const struct dwarves_function *function;
	uint64_t size;
	enum side side;
	uint8_t linkage;   /* an index into linkage_words */
	bool has_namesake; /* known only of functions, when BTF is compared with DWARF */
};

static unsigned linkage_of(const struct dwarves_entity *entity, const struct dwarves_place *place)
{
	unsigned reach = entity->flags & DWARVES_EXPORTED ? 2 : (bool)(entity->flags & DWARVES_EXTERNAL);

	return reach + (place && (place->flags & DWARVES_PLACE_THREAD_LOCAL) ? 3 : 0);
}

static bool linkages_differ(const struct differ *differ, const struct item *old, const struct item *new)
{
	unsigned changed = old->entity->flags ^ new->entity->flags;
	/* What has no code or storage has no symbol either, and compilers disagree on its linkage. */
	bool is_known = !differ->has_btf && old->size && new->size;

	if ((old->entity->flags | new->entity->flags) & DWARVES_EXPORT_UNKNOWN)
		return is_known && (changed & DWARVES_EXTERNAL);
	return is_known && old->linkage != new->linkage;
}

/* BTF leaves out most variables, and the functions that have no code or whose name is ambiguous. */
static bool may_be_missing(const struct differ *differ, const struct item *item)
{
	if (item->has_namesake)
		return true;
	if (!differ->is_btf[!item->side] || differ->is_btf[item->side])
		return false;
	if (!model_function(differ->models[!item->side], 0))
		return true;
	return !item->function || !item->size || !(item->entity->flags & DWARVES_EXTERNAL);
}

/* Assembly borrows its prototype from a declaration, which only one of the models may have. */
static bool lacks_prototype(const struct dwarves_entity *old, const struct dwarves_entity *new)
{
	return (old->flags & new->flags &DWARVES_ASSEMBLY) &&
	       (type_has(old->type, TRAIT_UNPROTOTYPED) || type_has(new->type, TRAIT_UNPROTOTYPED));
}

static void compare_both(struct differ *differ, struct change *change, const struct item *old,
			 const struct item *new)
{
	if (linkages_differ(differ, old, new)) {
		change->aspects = ASPECT_LINKAGE;
		change->linkages[OLD] = linkage_words[old->linkage];
		change->linkages[NEW] = linkage_words[new->linkage];
	}
	if (!new->function)
		members_compare_use(differ, change, old->entity->type, new->entity->type);
	else if (!lacks_prototype(old->entity, new->entity))
		change->is_retyped =
			written_key(differ, old->entity->type) != written_key(differ, new->entity->type);
	change->aspects |= change->is_retyped ? ASPECT_TYPE : 0;
	if (old->size != new->size && !(differ->has_btf && new->function))
		change->aspects |= ASPECT_SIZE;
}

static void compare_items(struct differ *differ, const void *old_item, const void *new_item)
{
	const struct item *old = old_item, *new = new_item, *shown = new ?: old;
	struct change change = {
		.info = { .part = shown->function ? DWARVES_DIFF_FUNCTIONS : DWARVES_DIFF_VARIABLES,
			  .flags = !old	  ? DWARVES_CHANGE_ADDED
				   : !new ? DWARVES_CHANGE_REMOVED
					  : 0,
			  .name = shown->entity->qualified_name,
			  .unit = shown->entity->position.unit },
		.keyword = shown->function ? "function" : "variable",
	};
	bool has_sizes = !differ->has_btf || !shown->function;

	change.lacks_sizes = !has_sizes;
	if (old && new)
		compare_both(differ, &change, old, new);
	if (old && new ? !change.aspects : may_be_missing(differ, shown))
		return;
	if (old) {
		change.info.old_type = old->entity->type;
		change.info.old_size = has_sizes ? old->size : 0;
		change.entities[OLD] = old->entity;
		change.functions[OLD] = old->function;
	}
	if (new) {
		change.info.new_type = new->entity->type;
		change.info.new_size = has_sizes ? new->size : 0;
		change.entities[NEW] = new->entity;
		change.functions[NEW] = new->function;
	}

	const struct change *added = differ_add(differ, &change);

	if (added && old)
		differ_check(differ, map_put(&differ->entity_changes, (uintptr_t)old->entity, added));
}

static void add_item(struct pairing *pairing, const struct item *item)
{
	struct differ *differ = pairing->differ;
	const struct dwarves_entity *entity = item->entity;

	if (!entity_is_defined(entity))
		return;

	uint64_t content = content_of(differ, entity->type);
	struct candidate candidate = {
		.key = key_of_name(differ->names, differ->has_btf ? entity->name : entity->qualified_name),
		.fingerprint = differ->has_btf ? key_mix(content, item->function ? 0 : item->size)
					       : key_mix(key_mix(content, item->size), item->linkage),
		.signature = written_key(differ, entity->type),
		.unit = unit_key(differ, item->side, entity->unit),
		.item = differ_scratch(differ, item, sizeof(*item)),
		.side = item->side,
	};

	if (candidate.item)
		pairing_add(pairing, candidate);
}

/* In a build directory, the same code is in an object and in each file that it was linked into. */
static uint64_t code_size(struct differ *differ, const struct dwarves_function *function)
{
	struct map inputs = { 0 }; /* a copy's unit and symbol -> the first file that has it */
	const struct function *whole = (const struct function *)function;
	uint64_t size = 0;

	if (whole->instance_count < 2)
		return function->code_size;
	for (size_t i = 0; i < whole->instance_count; i++) {
		const struct dwarves_copy *copy = &whole->instances[i]->info;
		const char *unit = function->entity->flags & DWARVES_EXTERNAL ? NULL : copy->unit_name;
		uint64_t key =
			key_mix(key_of_name(differ->names, unit), key_of_name(differ->names, copy->symbol));
		const char *input = map_get(&inputs, key);

		if (!input && copy->place->input)
			differ_check(differ, map_put(&inputs, key, copy->place->input));
		size += !input || input == copy->place->input ? copy->place->size : 0;
	}
	map_free(&inputs);
	return size;
}

/* Map the name of each function of @model to that function, or to the model if several have it. */
static void index_names(struct differ *differ, const struct dwarves_model *model, struct map *names)
{
	const struct dwarves_function *function;

	for (size_t i = 0; (function = model_function(model, i)); i++) {
		uint64_t key = (uintptr_t)function->entity->name;

		if (entity_is_defined(function->entity))
			differ_check(differ, map_put(names, key,
						     map_get(names, key) ? (const void *)model : function));
	}
}

void functions_compare_all(struct differ *differ)
{
	struct pairing pairing = { .differ = differ, .compare = compare_items };
	const struct dwarves_function *function;

	for (enum side side = OLD; side < SIDES; side++) {
		struct map names = { 0 };

		if (differ->is_btf[OLD] != differ->is_btf[NEW])
			index_names(differ, differ->models[side], &names);
		for (size_t i = 0; (function = model_function(differ->models[side], i)); i++) {
			struct item item = { function->entity, function, code_size(differ, function), side,
					     linkage_of(function->entity, NULL) };

			item.has_namesake =
				map_get(&names, (uintptr_t)function->entity->name) == differ->models[side];
			add_item(&pairing, &item);
		}
		map_free(&names);
	}
	pairing_run(&pairing);
}

/* Variables that only repeat a function's name, or keep a kernel symbol alive and are then discarded. */
static bool is_byproduct(const char *name)
{
	return strcmp(name, "__func__") == 0 || strcmp(name, "__FUNCTION__") == 0 ||
	       strcmp(name, "__PRETTY_FUNCTION__") == 0 || strstr(name, "__addressable_");
}

void variables_compare_all(struct differ *differ)
{
	struct pairing pairing = { .differ = differ, .compare = compare_items };
	const struct dwarves_variable *variable;

	for (enum side side = OLD; side < SIDES; side++) {
		for (size_t i = 0; (variable = model_variable(differ->models[side], i)); i++) {
			const struct dwarves_entity *entity = variable->entity;
			struct item item = { entity, NULL, entity->type->key.size, side,
					     linkage_of(entity, variable->place) };

			if (entity->name && !is_byproduct(entity->name))
				add_item(&pairing, &item);
		}
	}
	pairing_run(&pairing);
}
