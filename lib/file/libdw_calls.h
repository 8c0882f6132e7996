/* Calling libdw as a library must: left to itself, it ends the process when memory runs out. */
#pragma once

#include <elfutils/libdw.h>

#include "base/error.h"

/*
 * Run @call. If an allocation for @dwarf fails, @call is abandoned where it is, so it keeps nothing that
 * needs freeing in its own variables. @dwarf may be NULL.
 */
struct dwarves_error *libdw_call(Dwarf *dwarf, struct dwarves_error *(*call)(void *context), void *context);

/* For @call to return after a failure of libdw: lack of memory, or that @what is damaged. */
struct dwarves_error *libdw_error(const char *what);
