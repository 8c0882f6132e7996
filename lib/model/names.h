/* Finding types by the names that people type. */
#pragma once

#include "model/model.h"

/* Index the listed types. False when out of memory. */
bool names_index(struct dwarves_model *model);

/* See dwarves_model_find() and dwarves_model_suggest(). */
const struct dwarves_type *names_find(const struct dwarves_model *model, const char *name,
				      const struct dwarves_type *previous);
size_t names_suggest(const struct dwarves_model *model, const char *name, const char **names, size_t most);
