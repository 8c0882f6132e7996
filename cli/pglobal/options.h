/* pglobal's command line. */
#pragma once

#include "inputs.h"

enum order {
	BY_NAME,
	BY_SIZE,
	BY_ADDRESS,
};

struct options {
	struct inputs inputs;
	VECTOR(const char *) files;
	bool variables, functions, statics, undefined;
	bool verbose, json, shared_cachelines;
	enum order order;
	uint64_t cacheline_size;
};

void options_parse(struct options *options, int argc, char **argv);

/* What must be loaded: enum dwarves_load_part. */
unsigned options_parts(const struct options *options);

void options_free(struct options *options);
