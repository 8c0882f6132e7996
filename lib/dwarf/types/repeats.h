/*
 * Recognizing a DIE that an earlier unit had too.
 *
 * Of a kernel's types, 99 in 100 repeat a header. Building each again only to find it in the model costs a
 * cache miss for every name and every type. So before a DIE of a C unit is built, it gets a fingerprint
 * of its raw values: names as offsets, which the linker has merged, and references as the types that they
 * resolve to. An equal fingerprint means an equal type, without knowing what the values mean. Units include
 * their headers in much the same order, so the fingerprint that came next last time is tried first.
 */
#pragma once

#include "dwarf/types/reader.h"

struct repeat {
	uint64_t
		low; /* of the fingerprint; next to `high`, gcc would move both through the stack and stall */
	union {	     /* NULL until it has been built */
		struct dwarves_type *type;
		struct merged_entity *function; /* it stays NULL if that is not wanted */
	};
	uint64_t high;
	struct repeat *next;	   /* the one that followed it last time */
	uint64_t unit : 63;	   /* in which it was built */
	uint64_t defines_name : 1; /* what type_defines_name() says, without a look at the type */
};

/* C++ names need their scopes, and nothing has merged the strings of an unlinked file. */
static inline bool repeats_apply(const struct reader *reader, const struct view *view, bool is_nested)
{
	return view == reader->home && view->has_merged_strings && !is_nested && !view->dialect.traits &&
	       !(view->dialect.notes & NOTE_CXX);
}

/*
 * The record for @die, which is new if its type is NULL. NULL if the DIE cannot have one, or on failure.
 * The types that it refers to are resolved by @reach. Its children count only @with_children.
 */
struct repeat *repeat_find(struct reader *reader, struct view *view, const struct die *die, enum reach reach,
			   bool with_children);

/*
 * Likewise for a function that has no code, and so is all prototype and position: one that is only declared,
 * or the definition behind inlined calls. The record is new if its unit is 0.
 */
struct repeat *repeat_find_function(struct reader *reader, struct view *view, const struct die *die);

void repeats_forget(struct repeats *repeats);
