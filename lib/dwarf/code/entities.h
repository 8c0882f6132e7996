/* Reading the functions and variables of a unit. */
#pragma once

#include "dwarf/code/lists.h"
#include "dwarf/code/symbol_index.h"

/* The parts that need a program in the model. */
#define PROGRAM_PARTS (DWARVES_LOAD_FUNCTIONS | DWARVES_LOAD_VARIABLES | DWARVES_LOAD_SYMBOLS)

/* A function, or a variable that may be static, as the walk over a unit found it. */
struct entity_die {
	uint32_t offset;
	uint32_t end;	/* past its children; 0 for a variable */
	uint32_t owner; /* the number of the function around it, counting from 1; or 0 */
};

enum {
	CACHED_REGISTER_NAMES = 64
};

struct entity_reader {
	const struct symbol_index *symbol_index;
	const char
		*callee_stem; /* if set, only functions that have or inline such a name, or glob, are read */
	struct arena *arena;  /* this thread's, which the program owns */
	struct unit_lists skeleton; /* of the home view, if that is split */
	struct unit_lists lists;    /* of the view that is being read */
	struct map plain_paths;	    /* an interned path -> the same without . and .. */
	struct map callees;	    /* of that view: where a DIE's bytes are -> struct merged_entity */

	const struct address_filter *filter; /* NULL to read every function and variable */
	struct name_lookup *lookup;	     /* if set, it is answered instead */

	const struct view *surveyed_view; /* the last one that view_has_types() looked at */
	bool surveyed_view_has_types;

	const struct machine *named_machine;
	const char *register_names[CACHED_REGISTER_NAMES];

	/* Scratch. */
	VECTOR(struct entity_die) dies;
	VECTOR(const char *) parameter_names;
	VECTOR(struct die_ref) parameter_dies;
	VECTOR(struct location_range) code, ranges;
	VECTOR(struct local) locals;
};

/* Prepare @reader, if its options ask for functions or variables. False when out of memory. */
bool entities_start(struct reader *reader);
void entities_end(struct reader *reader);

/* Add those of @view, which has its nodes, to the model. */
bool entities_read(struct reader *reader, struct view *view);

/* Likewise for one function, which @is_nested if it lies in another. */
bool function_read(struct reader *reader, struct view *view, const struct die *die, bool is_nested);

/* The function that @die is an inlined call of. NULL if it is not wanted, but also on failure. */
struct merged_entity *function_inlined_at(struct reader *reader, struct view *view, const struct die *die);

/* Set reader->entities->code to the ranges of addresses of @die that are not empty. */
bool code_ranges_read(struct reader *reader, struct view *view, const struct die *die);

/* The code of a function, or else the storage of a variable, at @match in the home unit. NULL on failure. */
struct placement *placement_at(struct reader *reader, const struct symbol_match *match, bool is_function);
