/* Lists of shell patterns that choose members or functions. */
#pragma once

#include "base/error.h"
#include "base/name_list.h"

/* Whether @pattern matches all of @path, or all that follows one of its separators. */
bool tail_matches(const char *pattern, const char *path, char separator);

/* The last pattern that matches decides, and a leading ! excludes. An empty list takes everything. */
struct pattern_selection {
	const name_list *patterns;
	bool *was_matched;
};

typedef bool pattern_matcher(const char *pattern, void *subject);

/* False when out of memory. */
bool pattern_selection_start(struct pattern_selection *selection, const name_list *patterns);

bool pattern_selection_has(struct pattern_selection *selection, pattern_matcher *matches, void *subject);

/* Returns @error if there is one, and else one for a pattern that has matched no @noun of @class_name. */
struct dwarves_error *pattern_selection_end(struct pattern_selection *selection, struct dwarves_error *error,
					    const char *noun, const char *class_name);
