#include "budget/match.h"

#include <fnmatch.h>

#include "base/cxx_name.h"
#include "base/out.h"
#include "model/names.h"

struct candidate_name {
	const char *text;
	size_t index; /* among the candidates */
};

typedef VECTOR(size_t) index_list;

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

/* ---- Globs ---- */

/* The * of vector<char *> is none. */
static const char *next_wildcard(struct words pattern)
{
	return cxx_name_find(pattern, "*?");
}

bool pattern_is_glob(const char *pattern)
{
	return *next_wildcard(words_of(pattern));
}

/* Write @pattern for fnmatch(), with all but its wildcards quoted. */
static void translate(struct words pattern, struct out *glob)
{
	while (pattern.start < pattern.end) {
		for (const char *wildcard = next_wildcard(pattern); pattern.start < wildcard;) {
			out_char(glob, '\\');
			out_char(glob, *pattern.start++);
		}
		if (pattern.start < pattern.end)
			out_char(glob, *pattern.start++);
	}
}

static int compare_names(const void *one, const void *other)
{
	return strcmp(((const struct candidate_name *)one)->text,
		      ((const struct candidate_name *)other)->text);
}

static bool index_names(struct matcher *matcher)
{
	for (size_t i = 0; i < matcher->candidate_count; i++) {
		const struct dwarves_type *type = matcher->candidates[i];

		if (!type->key.name)
			continue;
		if (!vector_push(&matcher->names,
				 (struct candidate_name){ .text = type->key.name, .index = i }))
			return false;
		if (!type->key.scope)
			continue;

		struct candidate_name qualified = { .text = qualified_name_in(&matcher->arena, type),
						    .index = i };

		if (!qualified.text || !vector_push(&matcher->names, qualified))
			return false;
	}
	vector_sort(&matcher->names, compare_names);
	return true;
}

static int compare_with_prefix(const struct candidate_name *name, struct words prefix)
{
	return strncmp(name->text, prefix.start, words_length(prefix));
}

static size_t first_with_prefix(const struct matcher *matcher, struct words prefix)
{
	size_t low = 0, high = matcher->names.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_with_prefix(&matcher->names.items[middle], prefix) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* For ioctl_*, only the names that start with ioctl_ are tried. */
static bool find_names(const struct matcher *matcher, struct words pattern, index_list *found)
{
	struct words prefix = { .start = pattern.start, .end = next_wildcard(pattern) };
	struct out translated = { 0 };

	translate(pattern, &translated);

	const char *glob = out_peek(&translated);
	bool has_memory = !translated.failure;

	for (size_t i = first_with_prefix(matcher, prefix); has_memory && i < matcher->names.count; i++) {
		const struct candidate_name *name = &matcher->names.items[i];

		if (compare_with_prefix(name, prefix) != 0)
			break;

		int result = fnmatch(glob, name->text, 0);

		has_memory = result == FNM_NOMATCH || (result == 0 && vector_push(found, name->index));
	}
	out_discard(&translated);
	return has_memory;
}

/* ---- Matching ---- */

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

static int compare_indexes(const void *one, const void *other)
{
	return COMPARE(*(const size_t *)one, *(const size_t *)other);
}

static bool match_glob(struct matcher *matcher, struct words pattern, struct matches *matches)
{
	unsigned kinds = cxx_name_take_keyword(&pattern);
	index_list found = { 0 };
	bool has_memory =
		(matcher->names.count || index_names(matcher)) && find_names(matcher, pattern, &found);

	vector_sort(&found, compare_indexes);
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
	vector_free(&matcher->names);
	arena_free(&matcher->arena);
}
