/* The DWARF loader. */
#pragma once

#include "elf/source.h"
#include "model/model.h"

/* Add the types of @paths to @model. What is wrong with an input becomes a problem of the model. */
struct dwarves_error *dwarf_load(struct dwarves_model *model, const char *const *paths, size_t count,
				 const struct dwarves_load_opts *opts);

/* Likewise for one object that sources_list() has found, which is how a pipe can be read twice. */
struct dwarves_error *dwarf_load_source(struct dwarves_model *model, const struct source *source,
					const struct dwarves_load_opts *opts);
