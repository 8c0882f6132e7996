/*
 * Where a parameter is when a copy of a function is entered. ctracer's planner asks this too.
 *
 * Neither source can be trusted alone. The prototype is wrong for clones, and for the static functions that
 * clang changes without renaming them. The debug information may name the register or the stack slot to which
 * the prologue moves the value: of 38,512 parameters in a kernel, two name a register that a callee saves.
 */
#pragma once

#include "dwarves.h"

/* What the debug information says of the parameter at the entry. */
enum arrival_claim {
	CLAIM_ABI_REGISTER, /* the one that the prototype implies */
	CLAIM_OTHER_ARGUMENT_REGISTER,
	CLAIM_LATER_HOME, /* a register in which no argument arrives, or the function's own frame */
	CLAIM_OTHER,	  /* a constant, the caller's stack, or something computed */
};

enum arrival_verdict {
	ARRIVAL_AS_CLAIMED,
	ARRIVAL_BY_ABI,
	ARRIVAL_UNKNOWN,
};

/* Whether the calls of @copy follow its prototype, as far as can be told. It needs DWARVES_LOAD_LOCATIONS. */
static inline bool arrival_follows_abi(const struct dwarves_copy *copy)
{
	if (copy->flags & (DWARVES_COPY_CLONE | DWARVES_COPY_PART | DWARVES_COPY_COLD | DWARVES_COPY_NOCALL))
		return false;
	return (copy->function->entity->flags & DWARVES_EXTERNAL) ||
	       !(copy->flags & DWARVES_COPY_PARAMETER_MISSING);
}

static inline enum arrival_verdict arrival_judge(const struct dwarves_copy *copy, enum arrival_claim claim)
{
	bool is_external = copy->function->entity->flags & DWARVES_EXTERNAL;

	if (claim == CLAIM_ABI_REGISTER || claim == CLAIM_OTHER)
		return ARRIVAL_AS_CLAIMED;
	if (!arrival_follows_abi(copy))
		return claim == CLAIM_LATER_HOME ? ARRIVAL_UNKNOWN : ARRIVAL_AS_CLAIMED;
	return claim == CLAIM_LATER_HOME || is_external ? ARRIVAL_BY_ABI : ARRIVAL_UNKNOWN;
}
