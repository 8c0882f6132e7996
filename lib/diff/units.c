/*
 * Which compile unit of one build is which of the other. A unit goes by the shortest end of its path that no
 * other unit of either build shares, so the build directory does not count. One that then has no counterpart
 * was renamed if what only it defines is found in another such unit.
 */
#include "diff/differ.h"

struct suffix {
	uint64_t paths[SIDES]; /* the key of the whole path of a unit that ends in it */
	bool is_shared;
};

/* Where a name is defined; SIZE_MAX for nowhere. */
struct home {
	size_t units[SIDES];
	bool is_shared;
};

struct matcher {
	struct differ *differ;
	struct map suffixes;
	struct map present[SIDES]; /* the keys of each side's units */
	struct map homes;
};

/* Extend @key by the component of @path that ends at *@end, and step before it. */
static uint64_t longer_suffix(uint64_t key, const char *path, const char **end)
{
	const char *slash = memrchr(path, '/', *end - path), *start = slash ? slash + 1 : path;

	key = key_mix(key, key_of_bytes(start, *end - start));
	*end = slash ?: path;
	return key;
}

static void note_suffixes(struct matcher *matcher, enum side side, const char *path)
{
	uint64_t whole = key_of_bytes(path, strlen(path)) | 1, key = 0;

	for (const char *end = path + strlen(path); end > path;) {
		key = longer_suffix(key, path, &end);

		struct suffix *suffix = map_get(&matcher->suffixes, key);

		suffix = suffix ?: differ_scratch(matcher->differ, &(struct suffix){ 0 }, sizeof(*suffix));
		if (!differ_check(matcher->differ, suffix && map_put(&matcher->suffixes, key, suffix)))
			return;
		suffix->is_shared |= suffix->paths[side] && suffix->paths[side] != whole;
		suffix->paths[side] = whole;
	}
}

static uint64_t key_of_path(const struct matcher *matcher, const char *path)
{
	uint64_t key = 0;

	for (const char *end = path + strlen(path); end > path;) {
		key = longer_suffix(key, path, &end);

		const struct suffix *suffix = map_get(&matcher->suffixes, key);

		if (!suffix || !suffix->is_shared)
			break;
	}
	return key;
}

static const char *unit_path(const struct differ *differ, enum side side, size_t unit)
{
	return differ->models[side]->units.items[unit].unit.name ?: "";
}

static void name_units(struct matcher *matcher, enum side side)
{
	struct differ *differ = matcher->differ;
	size_t count = differ->models[side]->units.count;
	uint64_t *keys = arena_alloc(&differ->scratch, (count + 1) * sizeof(*keys));

	differ->unit_keys[side] = keys;
	for (size_t i = 0; differ_check(differ, keys) && i < count; i++) {
		keys[i] = key_of_path(matcher, unit_path(differ, side, i));
		differ_check(differ, map_put(&matcher->present[side], keys[i], keys));
	}
}

static bool is_unmatched(const struct matcher *matcher, enum side side, size_t unit)
{
	return unit < matcher->differ->models[side]->units.count &&
	       !map_get(&matcher->present[!side], matcher->differ->unit_keys[side][unit]);
}

static void note_home(struct matcher *matcher, enum side side, size_t unit, uint64_t name)
{
	struct home *home = map_get(&matcher->homes, name);

	home = home
		       ?: differ_scratch(matcher->differ, &(struct home){ { SIZE_MAX, SIZE_MAX } },
					 sizeof(*home));
	if (!differ_check(matcher->differ, home && map_put(&matcher->homes, name, home)))
		return;
	home->is_shared |= home->units[side] != SIZE_MAX && home->units[side] != unit;
	home->units[side] = unit;
}

static void follow_rename(struct matcher *matcher, enum side side __attribute__((unused)), size_t unit,
			  uint64_t name)
{
	struct differ *differ = matcher->differ;
	const struct home *home = map_get(&matcher->homes, name);

	if (!home || home->is_shared || !is_unmatched(matcher, OLD, home->units[OLD]) ||
	    !is_unmatched(matcher, NEW, unit))
		return;
	differ->unit_keys[NEW][unit] = differ->unit_keys[OLD][home->units[OLD]];
	differ_check(differ, map_put(&matcher->present[NEW], differ->unit_keys[NEW][unit], home));
}

/* Call @visit for what the units without a counterpart define, the surest signs first. */
static void visit_unmatched(struct matcher *matcher, enum side side,
			    void (*visit)(struct matcher *, enum side, size_t unit, uint64_t name))
{
	const struct dwarves_model *model = matcher->differ->models[side];
	const struct dwarves_function *function;
	const struct dwarves_variable *variable;

	for (size_t i = 0; (function = model_function(model, i)); i++)
		if (function->definitions == 1 && entity_is_defined(function->entity) &&
		    is_unmatched(matcher, side, function->entity->unit))
			visit(matcher, side, function->entity->unit,
			      key_of_name(matcher->differ->names, function->entity->qualified_name));
	for (size_t i = 0; (variable = model_variable(model, i)); i++)
		if (entity_is_defined(variable->entity) &&
		    is_unmatched(matcher, side, variable->entity->unit))
			visit(matcher, side, variable->entity->unit,
			      key_of_name(matcher->differ->names, variable->entity->qualified_name));
	for (size_t i = 0; i < model->units.count; i++) {
		const struct dwarves_unit *unit = &model->units.items[i].unit;

		for (size_t j = 0; j < unit->type_count && is_unmatched(matcher, side, i); j++)
			if (kind_is_tagged(unit->types[j]->key.kind))
				visit(matcher, side, i, written_key(matcher->differ, unit->types[j]));
	}
}

void units_match(struct differ *differ)
{
	struct matcher matcher = { differ };

	for (enum side side = OLD; side < SIDES; side++)
		for (size_t i = 0; i < differ->models[side]->units.count; i++)
			note_suffixes(&matcher, side, unit_path(differ, side, i));
	name_units(&matcher, OLD);
	name_units(&matcher, NEW);
	if (!differ->failed) {
		visit_unmatched(&matcher, OLD, note_home);
		visit_unmatched(&matcher, NEW, note_home);
		visit_unmatched(&matcher, NEW, follow_rename);
	}
	map_free(&matcher.suffixes);
	map_free(&matcher.present[OLD]);
	map_free(&matcher.present[NEW]);
	map_free(&matcher.homes);
}
