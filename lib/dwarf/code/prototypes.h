/* The type of a function, from its DIEs. */
#pragma once

#include "dwarf/code/origin_chain.h"

/*
 * Leaves the names and DIEs of the parameters in reader->entities. Adds DWARVES_ASSEMBLY or DWARVES_UNTYPED
 * to
 * *@flags if the DIEs do not tell the true prototype. NULL on failure.
 */
const struct dwarves_type *prototype_read(struct reader *reader, const struct origin_chain *chain,
					  unsigned *flags);

/*
 * Whether only the declaration in a class lists the parameters. g++ 12 writes such a stub for the destructor
 * of an `extern template` that the unit calls, but does not define: see test_stubs_of_methods in
 * test_pfunct.py.
 */
bool prototype_is_borrowed(const struct origin_chain *chain);
