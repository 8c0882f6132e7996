#include "base/name_list.h"

#include <ctype.h>

#include "base/cxx_name.h"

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
	for (struct words rest = words_of(text); rest.start < rest.end;) {
		const char *end = cxx_name_find(rest, ",");

		if (!names_add_trimmed(names, rest.start, end))
			return false;
		rest.start = end + (*end != '\0');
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
