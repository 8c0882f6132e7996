/* A table of symbols, sorted by address. libdwfl searches its own from end to end, in 0.2 ms. */
#pragma once

#include <gelf.h>

#include "base/arena.h"
#include "base/vector.h"
#include "process/binary.h"

struct table_symbol {
	struct symbol symbol; /* first, so that either pointer gives the other */
	const char *title;    /* made on first use */
	uint64_t limit;	      /* for one without a size: where its section ends */
	uint8_t rank;	      /* among those of one address, the highest names it */
};

/* A zeroed table is empty. Add to it, sort it once, and then ask. */
struct symbol_table {
	VECTOR(struct table_symbol) symbols;
	struct arena names; /* those that are in no ELF file */
};

/*
 * These return false when out of memory. @elf must outlive the table. For a module, @placed gives the
 * addresses of its sections, and is otherwise NULL.
 */
bool symbols_add_elf(struct symbol_table *table, Elf *elf, const struct dwarves_file *placed);

/* The stubs through which @elf calls other libraries. Add its symbols first. */
bool symbols_add_plt(struct symbol_table *table, Elf *elf);

/* Lines of "ADDRESS KIND NAME". A file that cannot be read, or that hides its addresses, adds nothing. */
bool symbols_add_kallsyms(struct symbol_table *table, const char *path);

/* Lines of "ADDRESS SIZE NAME", as a JIT compiler writes to /tmp/perf-PID.map. */
bool symbols_add_jit_map(struct symbol_table *table, const char *path);

void symbols_sort(struct symbol_table *table);
const struct symbol *symbols_at(const struct symbol_table *table, uint64_t address);
const struct symbol *symbols_named(const struct symbol_table *table, const char *name);
void symbols_free(struct symbol_table *table);
