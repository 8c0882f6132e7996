#include "names.h"

#include <sys/stat.h>

#include "base/cxx_name.h"
#include "base/text_file.h"
#include "command.h"

#define FILE_PREFIX "file://"

bool is_file_of_names(const char *text)
{
	return strncmp(text, FILE_PREFIX, strlen(FILE_PREFIX)) == 0;
}

void names_add_file(name_list *names, const char *path)
{
	char *text = NULL;
	size_t before = names->count;

	exit_on(text_file_read(path, &text));
	require_memory(names_split_lines(names, text));
	if (names->count == before)
		remark("%s: the list has no names", path);
	free(text);
}

/*
 * "file://a,b" is the file "a" and the name "b", if there is such a file, and otherwise the file "a,b".
 * Returns the path, to be freed.
 */
static char *take_path(const char *text)
{
	for (const char *end = strchrnul(text, ',');; end = strchrnul(end + 1, ',')) {
		char *path = strndup(text, end - text);
		struct stat status;

		require_memory(path);
		if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
			return path;
		free(path);
		if (!*end)
			break;
	}

	char *shortest = strndup(text, strcspn(text, ","));

	require_memory(shortest);
	return shortest;
}

void names_add(name_list *names, const char *text)
{
	for (const char *end; *text; text = end + (*end != '\0')) {
		if (!is_file_of_names(text)) {
			end = cxx_name_find(words_of(text), ",");
			require_memory(names_add_trimmed(names, text, end));
			continue;
		}

		char *path = take_path(text + strlen(FILE_PREFIX));

		names_add_file(names, path);
		end = text + strlen(FILE_PREFIX) + strlen(path);
		free(path);
	}
}
