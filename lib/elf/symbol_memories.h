/* Which sections take RAM, and which take flash. */
#pragma once

#include "elf/object.h"
#include "elf/symbols.h"

/* What decides that for all the sections of a file. */
struct memory_plan {
	const struct object *object;
	struct span segments; /* the program headers */
	uint64_t usual_shift; /* from where the first code is stored to where it runs */
	bool copies_sections; /* some other section has another shift, so start-up code must copy it */
	bool lacks_contents;  /* a separate debug file: only its names tell .data from .bss */
};

struct memory_plan memory_plan_of(const struct object *object);

/* Set is_in_ram and is_in_flash of @entry, which stands for @section of the plan's object. */
void memory_plan_apply(const struct memory_plan *plan, const struct section *section,
		       struct memory_section *entry);
