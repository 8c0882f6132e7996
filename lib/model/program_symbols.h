/* Joining the symbols of a program to its functions and variables. False means that memory ran out. */
#pragma once

#include "model/program.h"

/*
 * Give what is only declared the place of the symbol that has its name: assembly, the linker or a unit
 * without debug information has defined it. Call it once equal externals have been merged.
 */
bool symbols_define_declared(struct program *program);

/* Tell each symbol what describes it, or why nothing does. Call it once the program is complete. */
bool symbols_account(struct program *program);
