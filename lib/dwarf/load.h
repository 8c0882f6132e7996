/* The DWARF loader. */
#pragma once

#include "model/model.h"

/* Add the types of @paths to @model. What is wrong with an input becomes a problem of the model. */
struct dwarves_error *dwarf_load(struct dwarves_model *model, const char *const *paths, size_t count,
				 const struct dwarves_load_opts *opts);
