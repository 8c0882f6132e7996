/*
 * What lies in each bit of a type, for drawing it. A struct is one lane. A union or a tagged union has a lane
 * for each alternative, since only one of them is there at a time.
 */
#pragma once

#include "base/vector.h"
#include "layout/layout.h"

enum stretch_kind {
	STRETCH_MEMBER,
	STRETCH_HOLE,
	STRETCH_PADDING,
	STRETCH_SPARE,	 /* this alternative does not use it; another may */
	STRETCH_UNKNOWN, /* may belong to a member whose offset is not known */
};

struct stretch {
	uint64_t start, end; /* in bits */
	enum stretch_kind kind;
	uint32_t member; /* of STRETCH_MEMBER: its index in the lane */
};

struct lane {
	const struct member *alternative;      /* NULL in a struct */
	VECTOR(const struct member *) members; /* by offset, with those that have none last */
	/* They cover the type once, in order. Where members overlap, the one that starts later has the bits.
	 */
	VECTOR(struct stretch) stretches;
	uint32_t next;
	bool failed; /* for lack of memory */
};

/* Make @lane, which is zeroed at first, the next one of @type. After the last, free it and return false. */
bool lane_next(const struct dwarves_type *type, struct lane *lane);

/* Only for leaving before the last. */
void lane_free(struct lane *lane);

bool type_has_alternatives(const struct dwarves_type *type);

static inline bool member_is_anonymous(const struct member *member)
{
	return !member->info.name && !member_has(member, DWARVES_MEMBER_BASE | DWARVES_MEMBER_DISCRIMINANT);
}

/* An anonymous member goes by the first name inside it. NULL if there is none. */
const char *member_first_name(const struct dwarves_member *member);

/* Its name, or else "<discriminant>", "union" or "struct"; NULL for a base. */
const char *member_label(const struct member *member);
