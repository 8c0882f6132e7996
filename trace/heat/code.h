/* The insides of a heat_code. Errors are as in types/shapes.h. */
#pragma once

#include "heat/flow/flow.h"

/* Addresses that one analysis covers. */
struct analysed {
	struct dwarves_range range;
	struct flow_graph *flow;
};

struct heat_code {
	struct image image;
	VECTOR(struct analysed) analysed; /* by address */
	VECTOR(struct flow_graph *) flows;
	struct map strays; /* the address of an instruction outside any function -> its struct flow_graph */
	struct map blanks; /* an address and a reason -> struct heat_access */
};

/* An instruction within its function. */
struct code_place {
	struct flow_graph *flow; /* NULL if the file has no instruction there */
	uint32_t step;
	bool is_stray; /* the function is not known, so `flow` has only this instruction */
};

struct code_place code_place_at(struct heat_code *code, uint64_t address);

/* Neither of these gives NULL. */
const struct heat_access *code_access(struct flow_graph *flow, uint32_t step);
const struct heat_access *code_unknown_access(struct heat_code *code, uint64_t address,
					      enum heat_reason reason);
