#include "diff/exports.h"

#include <string.h>

struct lister {
	struct differ *differ;
	struct exports *exports;
	struct map entities; /* by the key of a symbol's name, and of its place */
	bool lists_entities; /* there are no symbols to go by */
	bool is_btf;	     /* which calls every function static */
};

/* Equal for name@VERSION and name@@VERSION. */
static uint64_t symbol_key(const char *name)
{
	size_t length = strcspn(name, "@");
	const char *version = name + length + strspn(name + length, "@");

	return key_mix(key_of_bytes(name, length), key_of_bytes(version, strlen(version)));
}

static uint64_t unversioned_key(const char *name)
{
	return key_mix(key_of_bytes(name, strcspn(name, "@")), key_of_bytes("", 0));
}

static uint64_t place_key(const struct dwarves_place *place)
{
	return key_mix(key_mix((uintptr_t)place->input, place->address),
		       place->flags & DWARVES_PLACE_THREAD_LOCAL);
}

static void note_entity(struct lister *lister, const struct dwarves_entity *entity,
			const struct dwarves_place *place)
{
	struct differ *differ = lister->differ;
	const char *name = entity->linkage_name ?: entity->name;

	if (place)
		differ_check(differ, map_put(&lister->entities, place_key(place), entity));
	if (!((entity->flags & DWARVES_EXTERNAL) || lister->is_btf) || !name ||
	    map_get(&lister->entities, symbol_key(name)))
		return;
	differ_check(differ, map_put(&lister->entities, symbol_key(name), entity));
	if (lister->lists_entities && (place || differ->has_btf))
		differ_check(differ,
			     vector_push(&lister->exports->all, (struct exported){ name, NULL, entity }));
}

static void note_entities(struct lister *lister, const struct dwarves_model *model)
{
	const struct dwarves_function *function;
	const struct dwarves_variable *variable;
	const struct dwarves_copy *copy;

	for (size_t i = 0; (function = dwarves_model_function(model, i)); i++) {
		for (size_t j = 0; (copy = dwarves_function_copy(function, j)); j++)
			note_entity(lister, function->entity, copy->place);
		if (lister->differ->has_btf)
			note_entity(lister, function->entity, NULL);
	}
	for (size_t i = 0; (variable = dwarves_model_variable(model, i)); i++)
		note_entity(lister, variable->entity, variable->place);
}

/* Whether a symbol is in a file that is yet to be linked, which may hide it. Kernel modules are finished. */
static bool is_provisional(const struct dwarves_symbol *symbol)
{
	return (symbol->place->flags & DWARVES_PLACE_UNLINKED) && !strstr(symbol->place->input, ".ko");
}

static void list_symbols(struct lister *lister, const struct dwarves_model *model)
{
	const struct dwarves_symbol *symbol;
	bool has_finished = false;

	for (size_t i = 0; (symbol = dwarves_model_symbol(model, i)); i++)
		has_finished |= symbol->is_exported && !is_provisional(symbol);
	for (size_t i = 0; (symbol = dwarves_model_symbol(model, i)); i++) {
		if (!symbol->is_exported || (has_finished && is_provisional(symbol)))
			continue;

		const struct dwarves_entity *entity = map_get(&lister->entities, symbol_key(symbol->name));
		/* An alias has only its place in common with what it stands for. */
		struct exported exported = { symbol->name, symbol,
					     entity ?: map_get(&lister->entities, place_key(symbol->place)) };

		differ_check(lister->differ, vector_push(&lister->exports->all, exported));
	}
}

static bool knows_exports(const struct dwarves_model *model)
{
	const struct dwarves_function *function = dwarves_model_function(model, 0);
	const struct dwarves_variable *variable = dwarves_model_variable(model, 0);
	unsigned flags = (function ? function->entity->flags : 0) | (variable ? variable->entity->flags : 0);

	return !(flags & DWARVES_EXPORT_UNKNOWN);
}

void exports_list(struct differ *differ, enum side side, struct exports *exports)
{
	struct lister lister = { differ, exports, .is_btf = differ->is_btf[side] };

	lister.lists_entities =
		differ->has_btf || !knows_exports(differ->models[OLD]) || !knows_exports(differ->models[NEW]);
	note_entities(&lister, differ->models[side]);
	if (!lister.lists_entities)
		list_symbols(&lister, differ->models[side]);
	map_free(&lister.entities);
	for (size_t i = exports->all.count; i--;) {
		const struct exported *exported = &exports->all.items[i];

		differ_check(differ, map_put(&exports->by_name, symbol_key(exported->name), exported));
		if (strstr(exported->name, "@@"))
			differ_check(differ,
				     map_put(&exports->by_name, unversioned_key(exported->name), exported));
	}
}

const struct exported *exports_find(const struct exports *exports, const char *name)
{
	return map_get(&exports->by_name, symbol_key(name));
}

void exports_free(struct exports *exports)
{
	vector_free(&exports->all);
	map_free(&exports->by_name);
}
