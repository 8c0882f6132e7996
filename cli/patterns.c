#include "patterns.h"

#include <fnmatch.h>
#include <string.h>

/* A name may hold what looks like a wildcard, as `vector<char*>` does, so the prefix is tried first. */
static bool pattern_matches(const char *pattern, const char *text)
{
	return strncmp(text, pattern, strlen(pattern)) == 0 ||
	       (strpbrk(pattern, "*?[") && fnmatch(pattern, text, 0) == 0);
}

bool patterns_match(const pattern_list *patterns, const char *text)
{
	for (size_t i = 0; text && i < patterns->count; i++)
		if (pattern_matches(patterns->items[i], text))
			return true;
	return false;
}
