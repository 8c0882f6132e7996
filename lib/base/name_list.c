#include "base/name_list.h"

#include <ctype.h>
#include <string.h>

bool names_add_trimmed(name_list *names, const char *start, const char *end)
{
	while (start < end && isspace((unsigned char)*start))
		start++;
	while (start < end && isspace((unsigned char)end[-1]))
		end--;
	if (start == end)
		return true;

	char *name = strndup(start, end - start);

	if (name && vector_push(names, name))
		return true;
	free(name);
	return false;
}

bool names_split(name_list *names, const char *text)
{
	for (const char *end; *text; text = end + (*end != '\0')) {
		end = find_outside_brackets(text, ",");
		if (!names_add_trimmed(names, text, end))
			return false;
	}
	return true;
}

bool names_split_lines(name_list *names, const char *text)
{
	for (const char *end; *text; text = end + (*end != '\0')) {
		end = strchrnul(text, '\n');
		if (text[strspn(text, " \t")] != '#' && !names_add_trimmed(names, text, end))
			return false;
	}
	return true;
}

void names_free(name_list *names)
{
	for (size_t i = 0; i < names->count; i++)
		free(names->items[i]);
	vector_free(names);
}

const char *find_outside_brackets(const char *text, const char *wanted)
{
	int depth = 0;

	for (const char *at = text;; at++) {
		if (!*at || (depth <= 0 && strchr(wanted, *at)))
			return at;

		bool is_arrow = *at == '>' && at > text && at[-1] == '-';

		depth += strchr("<([", *at) != NULL;
		depth -= strchr(">)]", *at) && !is_arrow;
	}
}
