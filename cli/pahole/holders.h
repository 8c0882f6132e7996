/* For each type, the named types and the static arrays that hold it by value. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "lookup.h"

struct holder {
	const struct dwarves_type *type;
	const struct dwarves_variable *array; /* NULL for a struct, class or union */
};

typedef VECTOR(struct holder) holder_list;

struct holder_index {
	struct map links;  /* a typedef or aggregate -> the first of those that hold it directly */
	struct map listed; /* the types that a plain listing shows, and local ones */
	struct arena arena;
};

/* @model was loaded with DWARVES_LOAD_VARIABLES. */
void holder_index_build(struct holder_index *index, const struct dwarves_model *model);
void holder_index_free(struct holder_index *index);

/* All that hold @type, at any depth, each once. */
holder_list holders_of(const struct holder_index *index, const struct dwarves_type *type);
