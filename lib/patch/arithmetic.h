/* What a program does to a number between the place where it gets it and the place where it leaves it. */
#pragma once

#include <stdint.h>

/* No struct that can shrink is smaller. */
#define LEAST_SIZE 4
/* A limit of this or more guards against overflow, and no length is meant to come near it. */
#define HUGE_LIMIT (1 << 30)

/* The number is the left operand, and a constant the right. */
enum operation {
	OPERATION_ADD,
	OPERATION_ADD_UP_TO, /* the constant is a size itself, and may shrink */
	OPERATION_SUBTRACT_FROM,
	OPERATION_MULTIPLY,
	OPERATION_DIVIDE,
	OPERATION_REMAINDER,
	OPERATION_ROUND_DOWN,
	OPERATION_NARROW, /* to a type that holds up to the constant */
			  /* These two have no constant. */
	OPERATION_SUM,	  /* a sum or product with a variable: a length, whose size we do not know */
	OPERATION_ANY,
};

enum comparison {
	COMPARISON_EQUAL,
	COMPARISON_BELOW, /* `< c` and `>= c` */
	COMPARISON_ABOVE, /* `> c` and `<= c` */
	COMPARISON_ANY,
};

/* The numbers of a finding hold these, with the last to be done first. */
struct step {
	uint32_t operation;
	int32_t constant;
};

#define STEP_NUMBERS (sizeof(struct step) / sizeof(uint32_t))

/* The numbers of FINDING_SIZE_TAKEN. */
enum {
	SIZE_LEAST,
	SIZE_ALIGNMENT,
	SIZE_NUMBERS
};
