/*
 * What DWARVES_LOAD_EXPRESSIONS adds to the locals of one copy of a function. Expressions are decoded, since
 * the file that has their bytes, and the addresses and types that they refer to, may be closed before they
 * are used. Failure is left in the reader.
 */
#pragma once

#include "dwarf/code/lists.h"
#include "dwarf/code/origin_chain.h"

struct detail_reader {
	struct reader *reader;
	struct view *view;
	const struct dwarves_expression *frame_bases;
	size_t frame_base_count;
	VECTOR(struct dwarves_expression) expressions; /* of the local that is being read */
	VECTOR(struct viewed_expression) viewed; /* likewise; without an expression if it is among those */
};

/* Start on @function, whose copy is at @place. Call details_end() even if this fails. */
bool details_start(struct detail_reader *details, struct reader *reader, const struct origin_link *function,
		   const struct dwarves_place *place);
void details_end(struct detail_reader *details);

/* Add the expression for the next range of a parameter or variable. */
void details_add_expression(struct detail_reader *details, struct span bytes);

/* Note the views of the current item of a location list. If it @is_listed, its expression is added next. */
void details_add_views(struct detail_reader *details, const struct list_walk *walk, bool is_listed);

/* Give those to @local, which has its ranges. If it has a range but none was added, it is @constant. */
void details_finish_variable(struct detail_reader *details, struct local *local,
			     const struct scanner *scanner, struct value constant);

/* For a block, or an inlined call of @callee. reader->entities->code holds its ranges. */
void details_read_scope(struct detail_reader *details, struct local *scope, const struct die *die,
			const struct origin_chain *callee);
