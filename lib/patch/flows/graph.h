/*
 * How untyped pointers and sizes travel through the whole program.
 *
 *	static void put(const void *data, size_t size) { fwrite(data, 1, size, out); }
 *	put(&header, HEADER_SIZE);
 *
 * One unit finds that a struct header enters `data`. Another finds that `data` flows into a buffer of a
 * function which nobody defines. So the struct is written as bytes. Such uses spread backward along the
 * flows, and the arrival of bytes spreads forward. Order and conditions play no part.
 *
 * A member, a global or a result that is ever taken for a struct is a container. A list's `void *value` may
 * hold strings here and structs there, and following it would tie every struct to every string. So each mark
 * has its own rule for passing through one.
 */
#pragma once

#include "patch/patch.h"

/* Those before FIRST_FORWARD_MARK spread backward. */
enum mark {
	MARK_TO_SUBJECT,
	MARK_BYTES_USED,       /* stops at a container that also holds strings */
	MARK_BYTES_MAYBE_USED, /* goes on through it */
	MARK_CONTENT_USED,     /* the bytes themselves, and not a header before them; see is_release */
	MARK_INDEXED,
	FIRST_FORWARD_MARK,
	MARK_ANY_BYTES = FIRST_FORWARD_MARK,
	MARK_OUTSIDE_BYTES,
	MARK_FILE_BYTES, /* of those, the ones that are surely no fresh memory */
	MARK_PROGRAM_BYTES,
	MARK_FROM_SUBJECT,
	MARKS
};

struct link {
	struct carrier *carrier;
	const struct link *next;
	/* Into or out of a function named for allocating or freeing, which may keep books around the object.
	 */
	bool is_release;
};

/* The values that a number may have, with the old layout or any new one. */
struct values {
	enum {
		VALUES_FIXED, /* the layout has no say in it */
		VALUES_RANGE,
		VALUES_LENGTH, /* any, but it is zero with all layouts or with none */
		VALUES_ANY
	} kind;
	int64_t low, high, stride; /* of a range */
	unsigned widenings;
};

/* A variable, parameter, member or result that carries an untyped pointer or a size. */
struct carrier {
	uint64_t key;
	const struct link *sources, *targets;
	const struct finding *marks[MARKS]; /* what each came from */
	VECTOR(const struct finding *)
	events;		      /* FINDING_ENTERS, and the uses of a number or of a member's address */
	size_t walk;	      /* the last that came here */
	struct values values; /* of a number, in the last walk of sizes.c */
	bool leads_to_structs;
	bool is_made;	  /* see FINDING_NUMBER_MADE */
	bool is_followed; /* a size or the address of a member has come here */
};

typedef VECTOR(struct carrier *) carrier_vector;

struct flows {
	struct dwarves_patch *patch;
	struct map carriers;
	struct map functions;	   /* the keys of those that a parsed unit defines */
	struct map function_names; /* the keys of the names of those that the debug info has source for */
	carrier_vector reached;	   /* by the last walk */
	size_t walks;
};

/* Link the carriers of patch->findings, and spread all marks. */
struct flows flows_follow(struct dwarves_patch *patch);
void flows_free(struct flows *flows);

/* It is made if it is new. NULL if memory runs out. */
struct carrier *carrier_of(struct flows *flows, uint64_t key);
/* Whether it is a member, a global or a result that is ever taken for a struct. */
bool carrier_is_container(const struct carrier *carrier);

/* Fill flows->reached with the carrier @key and all that get its value, or that give it theirs. */
void flows_walk(struct flows *flows, uint64_t key, bool is_forward);

/* "@finding's text @what (the place of @cause)" is why @subject gets no patch. */
void flows_decline(struct flows *flows, struct subject *subject, const struct finding *finding,
		   const char *what, const struct finding *cause);

/* In sizes.c. Fill flows->reached with the numbers that depend on @size, a FINDING_SIZE_TAKEN. */
void sizes_follow(struct flows *flows, const struct finding *size);
void sizes_judge(struct flows *flows, struct subject *subject, const struct finding *size);

/* In addresses.c. Fill flows->reached with the pointers that get @entry, a FINDING_MEMBER_ENTERS. */
void addresses_follow_member(struct flows *flows, const struct finding *entry);
void addresses_judge_member(struct flows *flows, struct subject *subject, const struct finding *entry);
void addresses_judge_distances(struct flows *flows, struct subject *subject);

/* In views.c: structs that are taken for each other, through untyped pointers or wrong declarations. */
void views_judge(struct flows *flows);
