/* Loading the files, and choosing the functions that the options ask for. */
#pragma once

#include "pfunct/options.h"

struct selection {
	struct dwarves_model *model;
	VECTOR(const struct dwarves_function *) functions;
};

/* @parts is enum dwarves_load_part. Complains of what is not found. */
void selection_load(struct selection *selection, struct options *options, unsigned parts);
void selection_free(struct selection *selection);

/* Whether @copy holds --addr. If so, *@address is that in the terms of its place. */
bool copy_holds(const struct dwarves_copy *copy, const struct address *wanted, uint64_t *address);

/* Whether @wanted, which may be a glob, is the name of @symbol with or without its version. */
bool symbol_is_called(const char *symbol, const char *wanted);
