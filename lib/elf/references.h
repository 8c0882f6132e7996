/* What a file's own relocations tell about its C++ symbols, and its debug information does not. */
#pragma once

#include "elf/object.h"
#include "elf/symbols.h"

/*
 * Set `is_referenced` and `pure_slots` in the symbols of @list, from the relocations of @loaded. Does nothing
 * in a file without mangled names.
 */
struct dwarves_error *references_mark(const struct object *loaded, struct symbol_list *list);
