#include "base/path.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *path_format(struct arena *arena, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0)
		return NULL;

	char *copy = arena_copy(arena, text, (size_t)length + 1);

	free(text);
	return copy;
}

const char *path_base(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

const char *path_beside(struct arena *arena, const char *neighbour, const char *name)
{
	if (!neighbour || !name)
		return NULL;

	int directory_length = *name == '/' ? 0 : (int)(path_base(neighbour) - neighbour);

	return path_format(arena, "%.*s%s", directory_length, neighbour, name);
}

const char *path_resolve(struct arena *arena, const char *path)
{
	char resolved[PATH_MAX];

	return path && realpath(path, resolved) ? path_format(arena, "%s", resolved) : path;
}

const char *path_parent(struct arena *arena, const char *path)
{
	if (!path)
		return NULL;

	const char *slash = strrchr(path, '/');

	return path_format(arena, "%.*s", slash ? (int)(slash - path) : 0, path);
}

bool path_exists(const char *path)
{
	return path && !access(path, F_OK);
}
