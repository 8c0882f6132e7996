/* For each struct, class and union, the types and the static arrays that hold it by value. */
#pragma once

#include "dwarves_query.h"
#include "model/model.h"

/* One way in which a holder has a type directly: as a member, as a typedef's target, or as an array's
 * element. */
struct holding {
	const struct dwarves_type *held; /* a typedef or an aggregate */
	const struct dwarves_type *holder;
	const struct dwarves_variable *variable; /* a static array, whose type is the holder; or NULL */
	uint32_t member;			 /* its index, if the holder has a layout */
	uint32_t number;			 /* of the holder, in the order of the model */
	const struct holding *next;		 /* that has the same type */
};

struct dwarves_holder_index {
	struct map holdings; /* a typedef or an aggregate -> the first of its holdings */
	struct arena arena;
	/* The last answer of holders_find(): by holder, each after those that it holds, and then by member.
	 */
	VECTOR(const struct holding *) found;
	VECTOR(struct dwarves_holder) holders; /* one for each run of `found` that has one number */
	struct map shift_tables;	       /* for lib/reorganize/holder_sizes.c */
};

struct dwarves_error *holder_index_new(const struct dwarves_model *model, struct dwarves_holder_index **out);
void holder_index_free(struct dwarves_holder_index *index);

/* Unnamed structs with equal members are one type, so only a typedef tells which of them @type means. */
const struct dwarves_type *type_innermost_name(const struct dwarves_type *type);

/* Fill `found` and `holders` with all that hold @type at any depth, at their present sizes. False without
 * memory. */
bool holders_find(struct dwarves_holder_index *index, const struct dwarves_type *type);
