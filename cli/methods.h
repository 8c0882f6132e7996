/* The methods of a type: the functions that take a pointer or reference to it, through const and typedefs. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "dwarves.h"

/* The index of the first parameter of @prototype that points to @class or a namesake of it; or -1. */
int method_parameter(const struct dwarves_type *prototype, const struct dwarves_type *class);

/* For counting the methods of many types. */
struct method_index {
	struct map by_name; /* the name of something pointed to -> the first of its candidates */
	struct arena arena;
};

/* @model was loaded with DWARVES_LOAD_FUNCTIONS. */
void method_index_build(struct method_index *index, const struct dwarves_model *model);
size_t method_count(const struct method_index *index, const struct dwarves_type *class);
void method_index_free(struct method_index *index);
