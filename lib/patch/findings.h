/* What the parse of one unit tells, and how that travels from its child process. */
#pragma once

#include "patch/pool.h"

enum finding_kind {
	/* About the unit. */
	FINDING_ERROR,
	FINDING_WARNINGS, /* a: how many */
	FINDING_SKIPPED,  /* a, b: the offsets of code that a conditional leaves out */
	FINDING_FUNCTION, /* a: a function that the unit defines */

	/* About untyped pointers. a is a variable, parameter, member or result: see flows/graph.h. */
	FINDING_FLOW,	 /* b: another that gets its value */
	FINDING_RELEASE, /* b: likewise, into or out of a function that is named for allocating or freeing */
	FINDING_COPIED,	 /* b: another, to which what it points to is copied */
	FINDING_SHARED,	 /* it is a member or a global, and declared here */
	FINDING_BYTES_USED,	  /* b: enum byte_place */
	FINDING_BYTES_ARRIVE,	  /* b: enum byte_source */
	FINDING_INDEXED,	  /* a number of bytes that is not constant is added to it */
	FINDING_TAKEN_FOR_STRUCT, /* any struct, and not only a subject: see tell_taken() */
	FINDING_GIVEN_STRUCT,	  /* a: the key of a struct whose address becomes such a pointer */
	FINDING_EXTERNAL_BUFFER,  /* b: the function, not defined in the unit, that has it for a parameter */
	FINDING_ELSEWHERE,   /* b: the key of the name of such a function, which has it for a parameter or
				result */
	FINDING_MEMBER_FLOW, /* as FINDING_FLOW, where one of the two is a number or points to such */
	FINDING_REACH,	     /* b: how many bytes are reached through it, or EXTENT_UNKNOWN */
	FINDING_DISTANCE,    /* b: another; one is subtracted from the other */
	FINDING_VIEW, /* of a struct that goes untyped; a: which; numbers: see records_note_untyped() */

	/* About integers, which flow as those pointers do. */
	FINDING_NUMBER_MADE, /* it gets a value that is no plain copy, no sizeof and not 0 */
	/* The numbers of these four are the steps on the way from a: see arithmetic.h. */
	FINDING_NUMBER_FLOW,	  /* b: another that gets the result */
	FINDING_NUMBER_TESTED,	  /* b: the constant that it is compared with; member: enum comparison */
	FINDING_NUMBER_MATCHED,	  /* it is compared with something else; b: that, if it has a name */
	FINDING_NUMBER_AS_LENGTH, /* b: the key of a struct, whose first member's address it comes with */

	/* About unions of pointers. */
	FINDING_SLOT_STORED, /* a: the key of a member that can hold an address, and gets a value */

	/* About a parameter, result or variable that C's linker pairs by name. */
	FINDING_DECLARED, /* a: which; b: the key of its type */

	/* About a subject. */
	FINDING_DEFINITION, /* a: the offset of its keyword; numbers: those of its members' names */
	FINDING_SIZE,	    /* a: its size, once patched */
	FINDING_FROZEN,
	FINDING_PINNED, /* these three: `member` keeps its offset, is a fence, or is not moved */
	FINDING_FENCE,
	FINDING_STAYS,
	FINDING_RUN,	      /* `member` and those after it, a in all, stay side by side */
	FINDING_HAS_EFFECT,   /* building or destroying `member` does something that others could see */
	FINDING_SEES_EFFECTS, /* `member` could see that */
	FINDING_HAS_DESTRUCTOR,
	FINDING_REFERENCE, /* a, b: the offsets, in its body, of a name and of what declares that */
	FINDING_LIST,	   /* a: its offset; b: enum list_kind; numbers: see list_read() */
	FINDING_MUST_NOT_GROW,
	FINDING_MALLOCED, /* by a function that ignores its alignment */
	FINDING_ASSERTED,
	FINDING_OFFSET_TABLE, /* offsetof() is stored for it, which explains a variable offset into it */
	FINDING_VARIABLE_OFFSET,
	FINDING_ENTERS,	       /* a: an untyped pointer that gets its address */
	FINDING_LEAVES,	       /* a: one that is taken for its address */
	FINDING_RELEASED,      /* a: the parameter that gets it, as for FINDING_RELEASE */
	FINDING_ALLOCATED,     /* a: the result, of a function named for allocating, that is taken for it */
	FINDING_MEMBER_ENTERS, /* a: a pointer that gets a member's address; b: its size; member: enum
				  member_bounds */
	FINDING_END_ENTERS,    /* a: an untyped pointer that gets the address of what follows it */
	FINDING_DISTANCE_TO,   /* a: an untyped pointer whose distance to it is taken */
	FINDING_START_WITH_LENGTH, /* a: as b of FINDING_NUMBER_AS_LENGTH */
	FINDING_SIZE_STORED,	   /* its sizeof goes to a variable or a function */
	FINDING_SIZE_TAKEN,	   /* a: the key of a sizeof; b: its value; numbers: see arithmetic.h */
	FINDING_EXPORTED,	   /* a, b: as for FINDING_DECLARED */
	FINDING_PASSED, /* a: a function, not defined in the unit, that gets it; b: the key of its name in C
			 */
};

enum byte_source {
	BYTES_OF_PROGRAM,   /* an array of characters, which may well be an allocator's arena */
	BYTES_FROM_OUTSIDE, /* a mapping, which may be that too */
	BYTES_OF_FILE,
};

#define EXTENT_UNKNOWN 0

/* Whether an index that is not constant may be taken to stay inside a member. */
enum member_bounds {
	BOUNDS_NONE,
	BOUNDS_OWN,
	BOUNDS_OF_ARRAY, /* so may the distance between two addresses */
};

/* A finding counts only if the program stores to one member, and never to another. 0 stands for neither. */
struct premise {
	uint64_t stored, not_stored;
};

enum byte_place {
	BYTES_AT_START,
	BYTES_AT_DISTANCE, /* a constant one, in either direction */
};

/* The keys of untyped pointers tell their kind in these bits. */
enum {
	POINTER_IS_SHARED = 1,
	POINTER_IS_RESULT = 2,
	POINTER_KIND_BITS = 3
};

struct finding {
	uint32_t kind; /* enum finding_kind */
	uint32_t subject, member;
	uint32_t line;
	uint32_t number_count;
	uint32_t is_certain; /* of a list: its text is not that of a template */
	uint64_t a, b;
	struct premise premise;
	/* These follow the rest when it travels. The strings are "" for none. */
	const char *file, *text;
	const uint32_t *numbers;
	uint64_t rank; /* of the first unit that has it, and then its place there */
};

static inline bool finding_is_about_subject(const struct finding *finding)
{
	return finding->kind >= FINDING_DEFINITION;
}

void finding_write(struct out *out, const struct finding *finding);

/* Take the next one off @bytes, which are aligned for numbers, and into which it points. False at the end. */
bool finding_read(const char **bytes, const char *end, struct finding *finding);

/* A copy that lasts, or NULL. */
struct finding *finding_keep(struct pool *pool, const struct finding *finding);
