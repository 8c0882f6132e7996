/*
 * Who uses which bytes of a cacheline or an object, and which of those bytes should not be neighbours.
 *
 *	a cell is truly shared		if one thread writes it and another uses it
 *	two cells are falsely shared	if a write to one takes the other from a thread that has no use for
 *the first, or if the other is only ever read
 */
#pragma once

#include "advice/usage.h"

/* What one instruction of one thread did at one address. */
struct visit {
	uint64_t memory, offset, width;
	const struct heat_member *member; /* NULL if none is known */
	uint64_t object;		  /* the offset at which member->type starts */
	const char *variable;
	uint32_t tid;
	struct user_code code;
	uint64_t implied_samples; /* of other instructions of its basic block */
	uint64_t suspect_samples; /* of those, the writes after it: they may have waited for this one */
	uint64_t other_core_samples;
	struct interval time;
};

struct cell_user {
	uint32_t tid;
	uint64_t reads, writes;			/* samples */
	uint64_t implied_reads, implied_writes; /* see struct visit */
	bool is_user, is_writer;		/* often enough to matter */
	struct interval time;			/* in which it may have used the cell */
	user_code_vector code;
};

/* A scalar member, or the bytes of an access where none is known. Cells do not overlap. */
struct cell {
	uint64_t offset, size;
	const struct heat_member
		*member; /* of the access that reached it, which may start earlier; or NULL */
	uint64_t object;
	const char *variable;
	VECTOR(struct cell_user) users;
	uint64_t weight; /* its samples, and those that it is a suspect for */
	bool is_written, is_truly_shared, is_falsely_shared;
};

typedef VECTOR(struct cell) cell_vector;

/*
 * The cells, by offset and judged, of what @visits do from @start up to @end. With an @activity, uses that
 * are apart in time do not disturb each other; with NULL, all may.
 */
cell_vector cells_make(struct store *store, const struct activity *activity, const struct visit *visits,
		       size_t count, uint64_t start, uint64_t end);

bool cells_share_falsely(const struct cell *a, const struct cell *b);
