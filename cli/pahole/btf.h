/* Writing BTF: the options that ask for it, and the run. */
#pragma once

#include "inputs.h"

struct btf_request {
	bool is_wanted;
	bool has_feature_list;	 /* without one, there are a few features by default */
	unsigned added, removed; /* enum dwarves_btf_feature */
	const char *detached;
};

/* An argp child, whose input is a zeroed struct btf_request. */
extern const struct argp btf_argp;

/* Encode each of @paths, and complain of those that fail. @verbose tells what is left out. */
void btf_request_run(const struct btf_request *request, struct inputs *inputs, const char *const *paths,
		     size_t count, bool verbose);
