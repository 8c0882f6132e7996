/* Lists of names as people write them. Those that return bool give false when memory runs out. */
#pragma once

#include "base/vector.h"

/* It owns the names. */
typedef VECTOR(char *) name_list;

/* Add the text from @start to @end without its outer spaces, unless nothing is left. */
bool names_add_trimmed(name_list *names, const char *start, const char *end);

/* Add each name in "a, map<int, char>": they are separated by commas, which do not count inside brackets. */
bool names_split(name_list *names, const char *text);

/* Add each line of @text, but for blank ones and those that start with #. */
bool names_split_lines(name_list *names, const char *text);

void names_free(name_list *names);
