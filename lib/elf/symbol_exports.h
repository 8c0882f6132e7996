/* What the dynamic linker and the kernel see of a file's symbols. */
#pragma once

#include "elf/object.h"
#include "elf/symbols.h"

/*
 * Tell each symbol of @list whether it is exported or imported, and its version. @loaded is the file that has
 * .dynsym, whose entries are in @dynamic. Both lists keep their strings in the arena of @list.
 */
struct dwarves_error *symbol_list_mark_exports(const struct object *loaded, struct symbol_list *dynamic,
					       struct symbol_list *list);

/* The string table that @section links to. It lasts as long as @object and @arena do. */
struct dwarves_error *linked_strings_read(const struct object *object, const struct section *section,
					  struct arena *arena, struct span *out);
