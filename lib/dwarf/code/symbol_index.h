/* What lies where in one object: its sections and symbols, by address and by name. Any thread may read it. */
#pragma once

#include "elf/symbols.h"
#include "model/program.h"

struct symbol_index;

/* Free the symbol index even if this fails. */
struct dwarves_error *symbol_index_open(struct dwarves_model *model, const struct debug_file *file,
					const char *input, struct symbol_index **out);

/* Accepts NULL. */
void symbol_index_free(struct symbol_index *symbol_index);

/* The interned name of the input. */
const char *symbol_index_input(const struct symbol_index *symbol_index);

/*
 * Add the input to the program of @model, with as many of its symbols as @parts needs. That is enum
 * dwarves_load_part. False when out of memory.
 */
bool symbol_index_list_symbols(const struct symbol_index *symbol_index, struct dwarves_model *model,
			       unsigned parts, uint64_t rank);

/*
 * The same for a @source whose DWARF could not be opened, with the error @cause and *@lacks_dwarf as
 * debug_file_open() left them. Returns the error that is left: @cause, another one, or none if @parts allows
 * that.
 */
struct dwarves_error *symbols_load_without_dwarf(struct dwarves_model *model, const struct source *source,
						 unsigned parts, uint64_t rank, struct dwarves_error *cause,
						 bool *lacks_dwarf);

/* With DWARVES_LOAD_WITHOUT_DWARF, the same for those of @paths that are ELF files: their types are BTF. */
struct dwarves_error *symbols_load_beside_btf(struct dwarves_model *model, const char *const *paths,
					      size_t count, unsigned parts);

/* What is looked for: code or data that the debug information puts at an address. */
struct symbol_query {
	const char *name; /* as the linker knows it */
	uint64_t address, size;
	bool is_code, is_tls;
};

struct symbol_match {
	struct dwarves_place place;
	const struct elf_symbol *symbol; /* the one that fits best, or NULL */
	unsigned flags;			 /* enum dwarves_linkage_flag, as far as symbols tell */
};

/* False if nothing is there: the linker has discarded it. */
bool symbol_index_find(const struct symbol_index *symbol_index, const struct symbol_query *query,
		       struct symbol_match *match);

/*
 * Likewise for the range by which a function is entered. The match starts at the symbol, even where the range
 * does not. gcc 12 for arm64 puts DW_AT_low_pc after the NOPs of -fpatchable-function-entry=2:
 *
 *	f:	nop		<- the symbol, and the match
 *		nop
 *	.LFB0:	...		<- the query
 *
 * A Thumb or microMIPS address may be one too high, and a range may start with a prefix before the symbol.
 * tests/test_symbols.py has each.
 */
bool symbol_index_find_function(const struct symbol_index *symbol_index, const struct symbol_query *query,
				struct symbol_match *match);

/* Likewise for the global symbol that has the name, whatever its address. */
bool symbol_index_find_global(const struct symbol_index *symbol_index, const struct symbol_query *query,
			      struct symbol_match *match);
