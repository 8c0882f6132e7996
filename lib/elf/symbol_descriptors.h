/*
 * Function descriptors. In version 1 of PowerPC's 64-bit ABI a function's symbol names three words in .opd,
 * of which the first is the address of the code. The debug information has only that address.
 */
#pragma once

#include "elf/object.h"
#include "elf/symbols.h"

#define DESCRIPTOR_SECTION_NAME ".opd"

/*
 * Move each function of @list that lies in the .opd of @object to its code. They stay where they are if the
 * section is empty, as in a separate debug file.
 */
struct dwarves_error *symbol_list_follow_descriptors(const struct object *object, struct symbol_list *list);
