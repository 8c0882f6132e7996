/* Finding things by a name with wildcards. Those that return bool give false when memory runs out. */
#pragma once

#include "base/cxx_name.h"
#include "base/vector.h"

/* A zeroed one is empty. A thing is known by its index, and may have several names. */
struct name_table {
	VECTOR(struct table_name) names;
	bool is_sorted;
};

typedef VECTOR(size_t) index_list;

/* `*` and `?` are wildcards, but only outside brackets: `vector<char *>` has none. */
bool pattern_is_glob(const char *pattern);

/* @name is not copied. NULL adds nothing. */
bool name_table_add(struct name_table *table, const char *name, size_t index);

/* Set *@found to the things that have a name which @pattern matches: in order, and each once. */
bool name_table_find(struct name_table *table, struct words pattern, index_list *found);

void name_table_free(struct name_table *table);
