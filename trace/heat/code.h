/*
 * The insides of a heat_code. While samples arrive, their instructions are only decoded. code_resolve() then
 * reads the DWARF of all their functions at once, and analyses one after the other.
 *
 * Errors are as in types/shapes.h.
 */
#pragma once

#include "heat/flow/flow.h"
#include "heat/image/globals.h"

struct heat_code {
	struct image image;
	struct map outlines; /* the start of a function -> struct outline */
	struct map bare;     /* likewise -> struct function_code, for one that DWARF does not describe */
	struct map accesses; /* the address of an instruction -> struct heat_access */
	struct map blanks;   /* an address and a reason -> struct heat_access */
	VECTOR(struct heat_access *) pending;
	VECTOR(struct function_code *) kept; /* those that keep their flows */
};

/* The outline of the function that has @address; NULL if its bounds are not known. */
const struct outline *code_outline_at(struct heat_code *code, uint64_t address);

/*
 * The access of @instruction, which is never NULL. Until code_resolve(), one to memory has only its address,
 * width and the flags that the instruction alone tells.
 */
const struct heat_access *code_access(struct heat_code *code, const struct instruction *instruction);
const struct heat_access *code_unknown_access(struct heat_code *code, uint64_t address,
					      enum heat_reason reason);

void code_resolve(struct heat_code *code);

/* The analysis of the function that has @address, which is then kept. NULL if there is no code. */
struct flow_graph *code_flow_at(struct heat_code *code, uint64_t address);
