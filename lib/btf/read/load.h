#pragma once

#include "model/model.h"

/* Add the BTF of @paths to @model, after whatever DWARF it has. What is wrong with a file becomes a problem.
 */
struct dwarves_error *btf_load(struct dwarves_model *model, const char *const *paths, size_t count,
			       const struct dwarves_load_opts *opts);
