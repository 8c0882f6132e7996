/* The types that a name or a glob in a budget stands for. */
#include <fnmatch.h>

#include "base/map.h"
#include "command.h"
#include "pahole/budget.h"

/* The * of vector<char *> is none. */
static const char *next_wildcard(const char *pattern)
{
	return find_outside_brackets(pattern, "*?");
}

bool pattern_is_glob(const char *pattern)
{
	return *next_wildcard(pattern);
}

/* Write @pattern for fnmatch(), with all but its wildcards quoted. */
static void translate(const char *pattern, struct out *glob)
{
	for (const char *wildcard = next_wildcard(pattern); *pattern; pattern++) {
		if (pattern == wildcard)
			wildcard = next_wildcard(pattern + 1);
		else
			out_char(glob, '\\');
		out_char(glob, *pattern);
	}
}

/* Remove a leading keyword from *@pattern, and return whether it allows @type. */
static bool take_keyword(const char **pattern, const struct dwarves_type *type)
{
	static const char *const keywords[] = { "union ", "struct ", "class " };

	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++) {
		if (strncmp(*pattern, keywords[i], strlen(keywords[i])) == 0) {
			*pattern += strlen(keywords[i]);
			*pattern += strspn(*pattern, " \t");
			return (dwarves_type_kind(type_body(type)) == DWARVES_UNION) == (i == 0);
		}
	}
	return true;
}

static bool glob_matches(const char *pattern, const struct dwarves_type *type)
{
	if (!dwarves_type_name(type) || !take_keyword(&pattern, type))
		return false;

	struct out glob = { 0 };
	char *name = qualified_name(type);

	translate(pattern, &glob);

	bool matches = fnmatch(out_peek(&glob), name, 0) == 0 ||
		       fnmatch(out_peek(&glob), dwarves_type_name(type), 0) == 0;

	free(name);
	exit_on(out_finish(&glob));
	return matches;
}

static void add_once(type_vector *types, struct map *seen, const struct dwarves_type *type)
{
	const struct dwarves_type *body = type_body(type);

	if (!(dwarves_type_flags(body) & DWARVES_TYPE_DECLARATION) && !map_get(seen, (uintptr_t)body))
		require_memory(map_put(seen, (uintptr_t)body, body) && vector_push(types, type));
}

type_vector pattern_match(const char *pattern, const struct dwarves_model *model,
			  const type_vector *candidates)
{
	type_vector types = { 0 };
	struct map seen = { 0 };

	if (pattern_is_glob(pattern)) {
		for (size_t i = 0; i < candidates->count; i++)
			if (glob_matches(pattern, candidates->items[i]))
				add_once(&types, &seen, candidates->items[i]);
	} else {
		/* An enum or a scalar is meant only if no struct has the name. */
		for (int any_kind = 0; any_kind < 2 && !types.count; any_kind++)
			for (const struct dwarves_type *type = NULL;
			     (type = dwarves_model_find(model, pattern, type));)
				if (any_kind || dwarves_type_summary(type_body(type)))
					add_once(&types, &seen, type);
	}
	map_free(&seen);
	return types;
}
