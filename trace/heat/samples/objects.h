/*
 * The objects that samples have shown, by address. An access to link.rx_bytes, which is at offset 16, at the
 * address 0x1010 shows a link at 0x1000. That names a sample at 0x1000 inside pthread_spin_lock(), which
 * knows only an int.
 *
 * Nothing records malloc() and free(). So where two objects overlap that cannot both be there, the memory was
 * used again, as the stack always is. An object of such a type, or there, may have come and gone many times
 * between two of its samples. It counts only if it was seen so often that a rival would have shown too, or
 * just before and just after.
 */
#pragma once

#include "heat/types/landing.h"
#include "process/system.h"

struct lifetime {
	uint64_t first, last;
};

struct object {
	struct memory_identity start;
	uint64_t size;
	const struct shape *shape;
	const char *variable; /* NULL unless it is a global */
	struct lifetime seen;
	uint32_t previous_open; /* the nearest earlier object that reaches past its start, or UINT32_MAX */
	uint16_t samples;	/* that showed it, as far as that counts */
	bool is_on_stack : 1, is_contested : 1;
	bool is_type_reused : 1; /* some object of its type is contested */
	bool has_rival : 1;	 /* that contests it in its own time, with more than a few samples */
};

/* A zeroed table with `types` is empty. Errors are as in types/shapes.h. */
struct objects {
	struct heat_types *types;
	VECTOR(struct object) all;
	struct map reused_types;	/* heat_type */
	struct known_landing *landings; /* a cache, since millions of questions have a few thousand answers */
	uint32_t last_found;		/* near which the next question mostly is */
};

/* Before the first objects_add(): room for @count, which spares growing. False when out of memory. */
bool objects_reserve(struct objects *objects, size_t count);

void objects_add(struct objects *objects, struct object object);

/* After the last objects_add(), and before the first question. False when out of memory. */
bool objects_finish(struct objects *objects);
void objects_free(struct objects *objects);

struct object_question {
	struct memory_identity location;
	unsigned width;
	struct lifetime time;
	/* What the instruction says is there, which the answer must hold. Its shape may be NULL. */
	struct pointer record;
	/* An object may be believed although it was seen only at other times, if the access fits a member. */
	bool allows_other_times;
	bool wants_only_globals;
};

struct object_answer {
	struct pointer record; /* its shape is NULL if there is none */
	const char *variable;
	bool is_conflict;
};

struct object_answer objects_find(struct objects *objects, const struct object_question *question);
