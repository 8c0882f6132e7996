/* The arguments of a filter that may be repeated. Each is a prefix, or a glob for the whole name. */
#pragma once

#include "base/vector.h"

typedef VECTOR(const char *) pattern_list;

/* Whether any of @patterns matches @text, which may be NULL. */
bool patterns_match(const pattern_list *patterns, const char *text);
