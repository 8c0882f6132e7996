/* What the loader will write into a module, a kernel that is linked as a PIE, or a shared library. */
#pragma once

#include "probe/target.h"

struct relocation {
	uint64_t address;
	uint64_t value; /* the symbol plus the addend */
	uint32_t type;
	bool is_defined; /* its symbol is in this file, or it has none */
};

struct relocation_table {
	VECTOR(struct relocation) items; /* by address */
};

/* These give NULL if there is none. */
const struct relocation *relocation_at(struct probe_target *target, uint64_t address);
/* The first of @type that is defined and has a value in @values. */
const struct relocation *relocation_with(struct probe_target *target, unsigned type,
					 struct dwarves_range values);

/* Where the pointer at @address leads, and where the 32-bit distance from @address does; 0 if not known. */
uint64_t relocated_pointer(struct probe_target *target, uint64_t address);
uint64_t relocated_distance(struct probe_target *target, uint64_t address);

/* Accepts NULL. */
void relocation_table_free(struct relocation_table *table);
