/*
 * Types that read alike: they are distinct only in what a typedef's name hides, as when one unit has
 * `typedef void lock_t` behind a pointer and another a struct. Their layouts and their text are the same.
 */
#pragma once

#include "model/model.h"

bool types_read_alike(const struct dwarves_type *a, const struct dwarves_type *b);

/* Link each listed type to the first one that reads alike. False without memory. */
bool alike_link(struct dwarves_model *model);
