/* Choosing the functions that the options ask for. */
#pragma once

#include "pfunct/naming.h"

struct selection {
	struct dwarves_model *model;
	VECTOR(const struct dwarves_function *) functions;
};

/* @parts is enum dwarves_load_part. Complains of what is not found. */
void selection_load(struct selection *selection, struct options *options, unsigned parts);
void selection_free(struct selection *selection);
