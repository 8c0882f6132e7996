/* Loading the two sides of a comparison. */
#pragma once

#include "inputs.h"

/*
 * Each is a file, or all that was compiled with debug information under a directory. Complains of what cannot
 * be read, and may then leave a model NULL.
 */
void builds_load(struct inputs *inputs, const char *const paths[2], unsigned parts,
		 struct dwarves_model *models[2]);
