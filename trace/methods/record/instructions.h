/* What a machine instruction does to the flow of control, and whether a uprobe can sit on it. */
#pragma once

#include "base/cursor.h"

enum flow {
	FLOW_ON, /* to the next instruction, at once or after a call */
	FLOW_RETURN,
	FLOW_JUMP,
	FLOW_BRANCH, /* a conditional jump */
	FLOW_INDIRECT,
	FLOW_TABLE, /* an indirect jump that the compiler has marked as one of a switch */
};

enum {
	OPERAND_NONE = -1,
	OPERAND_IP = -2, /* the address of the instruction itself */
};

struct instruction {
	unsigned size;
	enum flow flow;
	uint64_t target; /* of FLOW_JUMP and FLOW_BRANCH */

	/* Of FLOW_INDIRECT, as in struct jump_operand. Registers have DWARF's numbers. */
	int base, index;
	unsigned scale;
	int64_t displacement;
	bool loads;

	bool takes_probe;
	bool is_invisible; /* it calls nothing, and changes neither memory nor an integer register */
};

/* False if the build has no decoder for @machine. */
bool instructions_are_known(unsigned machine);

/* Decode the one that @code starts with, which lies at @address. False if it is none, or is cut off. */
bool instruction_decode(unsigned machine, struct span code, uint64_t address, struct instruction *out);
