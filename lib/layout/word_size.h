/* Simulating the 32-bit or 64-bit sibling of the machine that a program was compiled for. */
#pragma once

#include "model/model.h"

/*
 * Give long and pointers @word_size bytes in every type of the analyzed @model, and lay each out again under
 * the sibling's ABI. A type that changes, and whose layout we could not explain, gets an unknown size.
 */
struct dwarves_error *word_size_simulate(struct dwarves_model *model, unsigned word_size);
