/* What lies where in one object: its sections and symbols, by address and by name. Any thread may read it. */
#pragma once

#include "elf/symbol_chains.h"
#include "elf/symbols.h"
#include "model/program.h"

struct symbol_index {
	const char *input;
	section_map sections; /* their names are interned */
	struct symbol_list list;
	struct chains by_address;
	struct chains by_name;	  /* the global symbols, and the static functions */
	VECTOR(uint64_t) entries; /* the addresses of the function symbols, sorted */
	uint64_t tls_origin;
	struct elf_target target;
	bool is_relocatable, lacks_contents;
	bool exports_globals; /* a plain object, whose exports the linker has yet to decide */
};

/* Free the symbol index even if this fails. */
struct dwarves_error *symbol_index_open(struct dwarves_model *model, const struct debug_file *file,
					const char *input, struct symbol_index **out);

/* Accepts NULL. */
void symbol_index_free(struct symbol_index *symbol_index);

const struct symbol_list *symbol_index_symbols(const struct symbol_index *symbol_index);

/* The interned name of the input. */
const char *symbol_index_input(const struct symbol_index *symbol_index);

bool symbol_index_exports(const struct symbol_index *symbol_index, const struct elf_symbol *symbol);

/* The section that holds @symbol, with its offset there in *@offset; or NULL. */
const struct memory_section *symbol_index_section_of(const struct symbol_index *symbol_index,
						     const struct elf_symbol *symbol, uint64_t *offset);

/* A place without a size. @section may be NULL. */
struct dwarves_place symbol_index_place(const struct symbol_index *symbol_index,
					const struct memory_section *section, uint64_t address,
					uint64_t offset);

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

/* The next static function called @name after @previous, which is NULL for the first; or NULL. */
const struct elf_symbol *symbol_index_next_static(const struct symbol_index *symbol_index, const char *name,
						  const struct elf_symbol *previous);
