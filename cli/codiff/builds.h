/* Loading one side of a comparison. */
#pragma once

#include "inputs.h"

/*
 * Load a file, or all that was compiled with debug information under a directory. Complains of what cannot be
 * read, and may then return NULL.
 */
struct dwarves_model *build_load(struct inputs *inputs, const char *path, unsigned parts);
