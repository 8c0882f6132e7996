/* What lies where in one object: its sections and symbols, by address and by name. Any thread may read it. */
#pragma once

#include "elf/symbols.h"
#include "model/program.h"

struct atlas;

/* Free the atlas even if this fails. */
struct dwarves_error *atlas_open(struct dwarves_model *model, const struct debug_file *file,
				 const char *input, struct atlas **out);

/* Accepts NULL. */
void atlas_free(struct atlas *atlas);

/* The interned name of the input. */
const char *atlas_input(const struct atlas *atlas);

/* Add the symbols to @model. False when out of memory. */
bool atlas_list_symbols(const struct atlas *atlas, struct dwarves_model *model, uint64_t rank);

/* What is looked for: code or data that the debug information puts at an address. */
struct sought {
	const char *name; /* as the linker knows it */
	uint64_t address, size;
	bool is_code, is_tls;
};

struct spot {
	struct dwarves_place place;
	const struct elf_symbol *symbol; /* the one that fits best, or NULL */
	unsigned flags;			 /* enum dwarves_linkage_flag, as far as symbols tell */
};

/* False if nothing is there: the linker has discarded it. */
bool atlas_find(const struct atlas *atlas, const struct sought *sought, struct spot *spot);

/* Likewise for the global symbol that has the name, whatever its address. */
bool atlas_find_global(const struct atlas *atlas, const struct sought *sought, struct spot *spot);
