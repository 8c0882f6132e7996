/* The DWARF loader. */
#pragma once

#include "dwarf/units.h"
#include "elf/source.h"
#include "model/model.h"

/* Add the types of @paths to @model. What is wrong with an input becomes a problem of the model. */
struct dwarves_error *dwarf_load(struct dwarves_model *model, const char *const *paths, size_t count,
				 const struct dwarves_load_opts *opts);

/* Likewise for one object that sources_list() has found, which is how a pipe can be read twice. */
struct dwarves_error *dwarf_load_source(struct dwarves_model *model, const struct source *source,
					const struct dwarves_load_opts *opts);

/* The enum debug_want that a load with these @parts needs. */
unsigned dwarf_wanted_sections(unsigned parts);

/* An object whose DWARF is open. A zeroed one is closed. */
struct open_dwarf {
	struct container *main;
	struct container *package;	   /* its .dwp, or NULL */
	struct symbol_index *symbol_index; /* NULL unless functions, variables or symbols are wanted */
};

/* Open all but the symbol index, as debug_file_open() does. Close @dwarf even if this fails. */
struct dwarves_error *open_dwarf_start(struct open_dwarf *dwarf, const struct source *source,
				       const struct debug_open_opts *opts, bool *lacks_dwarf);
void open_dwarf_close(struct open_dwarf *dwarf);

/* Which units of an object to read, and how much of each. */
struct unit_choice {
	VECTOR(struct chosen_unit) units; /* in the order of the file */
	bool takes_all;			  /* in place of those */
	enum unit_depth depth;
	const char *callee_stem; /* see struct entity_reader */
	struct address_filter filter;
	struct name_lookup *lookup; /* if set, it is answered, and no function or variable is read */
	bool met_partial_unit;	    /* set by the load: see struct unit_context */
	size_t units_read;	    /* likewise */
};

/* Like dwarf_load_source(), for part of an object that stays open. It has the sections that @opts needs. */
struct dwarves_error *dwarf_load_chosen(struct dwarves_model *model, const struct source *source,
					const struct open_dwarf *dwarf, struct unit_choice *choice,
					const struct dwarves_load_opts *opts);
