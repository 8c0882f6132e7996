#include "budget/match.h"

#include "base/cxx_name.h"
#include "base/out.h"
#include "model/names.h"

const struct dwarves_type *budget_body(const struct dwarves_type *type)
{
	type = type_strip(type);
	return type_definition(type, NULL) ?: type;
}

const char *qualified_name_in(struct arena *arena, const struct dwarves_type *type)
{
	struct out out = { 0 };

	out_qualified_name(&out, type);

	const char *name = out_keep(&out, arena);

	out_discard(&out);
	return name;
}

static bool is_default_candidate(const struct dwarves_type *type)
{
	const struct dwarves_type *first = type->listing ? type->listing->first_alike : NULL;

	if (!type->key.name || type_has(type, TRAIT_LOCAL) || (first && first != type))
		return false;
	if (type->key.kind != DWARVES_TYPEDEF)
		return type->layout;

	const struct dwarves_type *target = type_unqualified(type->key.target);

	return target->layout && !target->key.name;
}

bool candidates_by_default(const struct dwarves_model *model, matched_types *types)
{
	for (size_t i = 0; i < model->listed.count; i++)
		if (is_default_candidate(model->listed.items[i]) &&
		    !vector_push(types, model->listed.items[i]))
			return false;
	return true;
}

static bool index_names(struct matcher *matcher)
{
	for (size_t i = 0; i < matcher->candidate_count; i++) {
		const struct dwarves_type *type = matcher->candidates[i];

		if (!name_table_add(&matcher->names, type->key.name, i))
			return false;
		if (!type->key.name || !type->key.scope)
			continue;

		const char *qualified = qualified_name_in(&matcher->arena, type);

		if (!qualified || !name_table_add(&matcher->names, qualified, i))
			return false;
	}
	return true;
}

struct matches {
	matched_types *types;
	struct map bodies;
};

static bool add_once(struct matches *matches, const struct dwarves_type *type)
{
	const struct dwarves_type *body = budget_body(type);

	if (type_has(body, TRAIT_DECLARATION) || map_get(&matches->bodies, (uintptr_t)body))
		return true;
	return map_put(&matches->bodies, (uintptr_t)body, body) && vector_push(matches->types, type);
}

static bool match_glob(struct matcher *matcher, struct words pattern, struct matches *matches)
{
	unsigned kinds = cxx_name_take_keyword(&pattern);
	index_list found = { 0 };
	bool has_memory = (matcher->names.is_sorted || index_names(matcher)) &&
			  name_table_find(&matcher->names, pattern, &found);

	for (size_t i = 0; has_memory && i < found.count; i++) {
		const struct dwarves_type *type = matcher->candidates[found.items[i]];

		if (kinds & (1U << type->key.kind | 1U << budget_body(type)->key.kind))
			has_memory = add_once(matches, type);
	}
	vector_free(&found);
	return has_memory;
}

static bool match_name(const struct matcher *matcher, const char *name, bool wants_members,
		       struct matches *matches)
{
	for (const struct dwarves_type *type = NULL; (type = names_find(matcher->model, name, type));)
		if ((!wants_members || budget_body(type)->layout) && !add_once(matches, type))
			return false;
	return true;
}

bool pattern_match(struct matcher *matcher, const char *pattern, matched_types *types)
{
	struct matches matches = { .types = types };
	bool has_memory;

	types->count = 0;
	if (pattern_is_glob(pattern))
		has_memory = match_glob(matcher, words_of(pattern), &matches);
	else /* An enum or a scalar is meant only if no struct has the name. */
		has_memory = match_name(matcher, pattern, true, &matches) &&
			     (types->count || match_name(matcher, pattern, false, &matches));
	map_free(&matches.bodies);
	return has_memory;
}

void matcher_free(struct matcher *matcher)
{
	name_table_free(&matcher->names);
	arena_free(&matcher->arena);
}
