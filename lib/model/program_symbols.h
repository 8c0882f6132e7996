/* Joining the symbols of a program to its functions and variables. False means that memory ran out. */
#pragma once

#include "model/program.h"

/*
 * Give what is only declared the place of the symbol that has its name: assembly, the linker or a unit
 * without debug information has defined it. Call it once equal externals have been merged.
 */
bool symbols_define_declared(struct program *program);

/* model_finish() without symbols_account(), for a caller who has other work to do beside that. */
struct dwarves_error *model_finish_but_symbols(struct dwarves_model *model);

/*
 * Tell each symbol what describes it, or why nothing does. Call it once the program is complete. It changes
 * only the status, function, variable and source of the symbols, the order of the unit ranges, and only_file
 * of the inputs. Other threads may read the rest of the model meanwhile.
 */
bool symbols_account(struct program *program);
