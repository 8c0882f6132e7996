/*
 * The insides of a heat_code. While samples arrive, their instructions are only decoded. code_resolve() then
 * reads the DWARF of all their functions at once, and analyses them.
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
	bool has_sought_malloc, defines_malloc;
};

/* The outline of the function that has @address; NULL if its bounds are not known. */
const struct outline *code_outline_at(struct heat_code *code, uint64_t address);

/*
 * The access of @instruction, which is never NULL. Until code_resolve(), one to memory has only its address,
 * width and the flags that the instruction alone tells.
 */
const struct heat_access *code_access(struct heat_code *code, const struct instruction *instruction);

/* One that does not depend on the instruction. Without a @reason, it is no access. */
const struct heat_access *code_unknown_access(struct heat_code *code, uint64_t address,
					      enum heat_reason reason);

/* Its DWARF must have been sought. NULL when out of memory. */
struct function_code *code_function_at(struct heat_code *code, uint64_t address);

static inline const char *function_unit_name(const struct function_code *function)
{
	return function->copy ? function->copy->unit_name : NULL;
}

/* The analysis of @function, made ready for questions. If it has none yet, @image makes one. */
struct flow_graph *function_flow(struct image *image, struct function_code *function);

/* See resolve.c. */
void code_resolve(struct heat_code *code);

/* The analysis of the function that has @address, which is then kept. NULL if there is no code. */
struct flow_graph *code_flow_at(struct heat_code *code, uint64_t address);
