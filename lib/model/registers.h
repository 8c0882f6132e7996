/* The registers of each machine, by their DWARF numbers: what they are called, and which carry parameters. */
#pragma once

#include "model/type.h"

enum {
	LONGEST_REGISTER_NAME = 8
};

/* False if the machine or the register is not known. */
bool register_name(const struct machine *machine, unsigned number, char name[LONGEST_REGISTER_NAME]);

/* How far the passing of a function's parameters has come. */
struct argument_walk {
	const struct convention *convention; /* NULL once it cannot be told where the rest goes */
	unsigned used;
	bool is_cxx;
};

/* @result and each @parameter are reached by value. */
struct argument_walk arguments_start(const struct dwarves_type *result, bool is_cxx);

/* The integer register that the next parameter, or its start, arrives in; -1 if none, or not known. */
int arguments_next(struct argument_walk *walk, const struct dwarves_type *parameter);
