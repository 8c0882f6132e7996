/* The methods of a type: the functions that take a pointer or reference to it, through const and typedefs. */
#pragma once

#include "model/model.h"

/* See dwarves_type_method_parameter() and dwarves_model_count_methods(). */
int method_parameter(const struct dwarves_type *type, const struct dwarves_type *prototype);
struct dwarves_error *methods_count(const struct dwarves_model *model,
				    const struct dwarves_type *const *types, size_t count, uint64_t *counts);

/* What a pointer or reference leads to, behind typedefs and qualifiers; NULL for any other type. */
const struct dwarves_type *type_pointee(const struct dwarves_type *type);
