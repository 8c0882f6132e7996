/* Loading one unit into the model, with the units that belong to it: imported ones, and its split half. */
#pragma once

#include "dwarf/types/reader.h"

/* How much of a unit is read. */
enum unit_depth {
	READ_WHOLE_UNIT,
	READ_MENTIONED_TYPES, /* at least the types whose DIEs hold a mention, and those that they are made of
			       */
	READ_ENTITIES,	      /* its functions and variables, and the types that they have */
};

/* See dwarves_excerpt_opts.only_at. */
struct address_filter {
	const uint64_t *addresses;
	size_t count;
};

/* A unit that bears on a question. */
struct chosen_unit {
	struct unit unit;
	/* The offsets in it at which a wanted name may be used, in order. NULL if they are not known. */
	const uint32_t *mentions;
	size_t mention_count;
};

/* What the units of one input have in common. */
struct unit_context {
	const char *object_name;
	struct container *package;	   /* its .dwp, or NULL */
	struct symbol_index *symbol_index; /* NULL unless functions, variables or symbols are wanted */
	struct debug_open_opts open_opts;
	const char *producer;	     /* of the first compile unit */
	bool has_only_partial_units; /* dwz's shared file, given as an input itself */

	/* These are zero unless only chosen units are read. */
	enum unit_depth depth;
	const char *callee_stem;	     /* see struct entity_reader */
	const struct address_filter *filter; /* likewise */
	struct name_lookup *lookup;	     /* likewise */
	const struct chosen_unit *chosen;    /* the one that is being read */
	bool *met_partial_unit; /* set if it is one: only its importers would tell what it holds */
};

/* Fill in what @context says of the units in @container. Fails only for want of memory. */
struct dwarves_error *unit_context_survey(struct reader *reader, struct container *container,
					  struct unit_context *context);

/* Sets *@is_compile_unit if the unit is one, and was not passed over. */
struct dwarves_error *unit_load(struct reader *reader, const struct unit_context *context,
				const struct unit *unit, uint64_t rank, bool *is_compile_unit);
