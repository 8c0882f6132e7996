#include "methods/patterns.h"

#include <fnmatch.h>
#include <string.h>

bool pattern_selection_start(struct pattern_selection *selection, const name_list *patterns)
{
	*selection = (struct pattern_selection){ .patterns = patterns,
						 .was_matched = calloc(patterns->count + 1, sizeof(bool)) };
	return selection->was_matched;
}

bool pattern_selection_has(struct pattern_selection *selection, pattern_matcher *matches, void *subject)
{
	const name_list *patterns = selection->patterns;
	/* A list that starts by excluding starts from everything. */
	bool is_selected = !patterns->count || patterns->items[0][0] == '!';

	for (size_t i = 0; i < patterns->count; i++) {
		bool excludes = patterns->items[i][0] == '!';

		if (matches(patterns->items[i] + excludes, subject)) {
			selection->was_matched[i] = true;
			is_selected = !excludes;
		}
	}
	return is_selected;
}

struct dwarves_error *pattern_selection_end(struct pattern_selection *selection, struct dwarves_error *error,
					    const char *noun, const char *class_name)
{
	for (size_t i = 0; !error && i < selection->patterns->count; i++)
		if (!selection->was_matched[i])
			error = error_with_code(DWARVES_ERROR_NOT_FOUND, "'%s' matches no %s of %s",
						selection->patterns->items[i], noun, class_name);
	free(selection->was_matched);
	return error;
}

bool tail_matches(const char *pattern, const char *path, char separator)
{
	while (fnmatch(pattern, path, 0) != 0) {
		path = strchr(path, separator);
		if (!path)
			return false;
		path++;
	}
	return true;
}
