/* Lists of shell patterns that choose members or functions. */
#include <fnmatch.h>

#include "command.h"
#include "tracer.h"

char *text_format(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);

	int length = vasprintf(&text, format, arguments);

	va_end(arguments);
	require_memory(length >= 0);
	return text;
}

void selection_start(struct selection *selection, const name_list *patterns)
{
	*selection = (struct selection){ patterns, calloc(patterns->count + 1, sizeof(bool)) };
	require_memory(selection->was_matched);
}

bool selection_has(struct selection *selection, pattern_matcher *matches, const void *subject)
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

void selection_end(struct selection *selection, const struct tracer *tracer, const char *noun)
{
	for (size_t i = 0; i < selection->patterns->count; i++)
		if (!selection->was_matched[i])
			exit_on(error_new("'%s' matches no %s of %s: run without this list, and see %s.%ss",
					  selection->patterns->items[i], noun, tracer->name, tracer->name,
					  noun));
	free(selection->was_matched);
}

bool tail_matches(const char *pattern, const char *path, char separator)
{
	for (const char *tail = path; tail;
	     tail = strchr(tail, separator) ? strchr(tail, separator) + 1 : NULL)
		if (fnmatch(pattern, tail, 0) == 0)
			return true;
	return false;
}
