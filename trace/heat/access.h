/*
 * What an instruction does with memory, as far as its binary tells: no profile is needed.
 *
 *	mov 0x18(%rdi),%rax	with `struct flow *f` in rdi	reads 8 bytes of flow.next
 *
 * The answer comes from a dataflow over the function (flow/flow.h). One thread at a time may use a heat_types
 *and the heat_codes that share it.
 */
#pragma once

#include "process/binary.h"

/* ---- Types and members ---- */

/*
 * A struct, class or union. There is one for each qualified name and layout, whichever unit or binary told of
 * it, so the pointer is an identity.
 */
struct heat_type {
	const struct dwarves_type *type; /* a definition, without source positions */
	struct dwarves_file *file;	 /* that owns `type` */
	const char *unit_name;		 /* of a compile unit that uses it, or NULL */
	const char *name;		 /* bare; that of its typedef if it has none itself */
	const char *qualified_name;
	uint64_t size;
};

/* An innermost member of a type. There is one for each type and path, so the pointer is an identity. */
struct heat_member {
	const struct heat_type *type; /* the outermost that is known to hold it */
	/*
	 * Such as "se.vruntime" or "rows[].v": the elements of an array count as one. Bit-fields that share
	 * the byte, and arms of a union that cannot be told apart, are joined by '|'.
	 */
	const char *path;
	uint64_t offset, size;			/* in bytes, within element 0 of any array on the way */
	const struct dwarves_member *outermost; /* the member of type->type that the path starts with */
};

/* Owns every heat_type and heat_member. The files that they came from must outlive it. */
struct heat_types;

struct dwarves_error *heat_types_new(struct heat_types **out);
void heat_types_free(struct heat_types *types);

/* ---- Accesses ---- */

enum heat_outcome {
	HEAT_UNKNOWN, /* see enum heat_reason */
	HEAT_MEMBER,
	HEAT_STACK, /* of the function's own frame, and in no struct there */
	HEAT_NO_ACCESS,
};

enum heat_reason {
	HEAT_NO_REASON,	       /* the outcome is not HEAT_UNKNOWN */
	HEAT_NO_BINARY,	       /* nothing is mapped there, or its file was not found */
	HEAT_OTHER_MACHINE,    /* there is no decoder for its instructions */
	HEAT_UNDECODED,	       /* the file has no valid instruction there */
	HEAT_NO_DEBUG_INFO,    /* for the function */
	HEAT_UNTYPED_POINTER,  /* no type reaches the address's registers */
	HEAT_CONFLICT,	       /* several types do */
	HEAT_UNDEFINED_TYPE,   /* it points to a struct that is only declared */
	HEAT_OUTSIDE_TYPE,     /* the offset lies in padding, or outside the type that is pointed to */
	HEAT_VARIABLE_OFFSET,  /* the type is known, but an index may lead to any of its members */
	HEAT_NOT_IN_STRUCT,    /* a scalar, or an array of them, that no struct is known to hold */
	HEAT_UNKNOWN_PREVIOUS, /* a timer's sample came after a jump, a call or a return */
	HEAT_REASON_COUNT,
};

/* One word, such as "stack" or "untyped_pointer"; and for a reason, a phrase for people as well. */
const char *heat_outcome_name(enum heat_outcome outcome);
const char *heat_reason_name(enum heat_reason reason);
const char *heat_reason_text(enum heat_reason reason);

enum heat_access_flag {
	HEAT_READ = 1 << 0,
	HEAT_WRITE = 1 << 1,
	HEAT_ATOMIC = 1 << 2,	/* a locked or exclusive operation; a plain acquire or release is not */
	HEAT_PREFETCH = 1 << 3, /* comes with HEAT_READ */
	HEAT_THREAD_LOCAL = 1 << 4,
	HEAT_PER_CPU = 1 << 5,
	HEAT_IN_FRAME = 1 << 6, /* in the function's own frame, as a member of a local struct is */
	HEAT_INDEXED = 1 << 7,	/* some element of an array member: `offset` is that in any one of them */
};

struct heat_access {
	uint64_t address; /* of the instruction, in its ELF file */
	enum heat_outcome outcome;
	enum heat_reason reason;
	unsigned flags;			  /* enum heat_access_flag */
	unsigned width;			  /* in bytes. A wide access covers further members after `member`. */
	const struct heat_member *member; /* that has the first byte; NULL unless HEAT_MEMBER */
	uint64_t offset;		  /* of that byte in member->type */
	const char *variable;		  /* the global that is accessed, in a struct or not; or NULL */
	bool may_be_free_memory; /* it is an allocator's, so what was or will be at its address tells nothing
				  */
};

/* The code of one binary. */
struct heat_code;

/* The file of @binary must have been found. */
struct dwarves_error *heat_code_new(struct heat_types *types, struct binary *binary, struct heat_code **out);
void heat_code_free(struct heat_code *code);

/* The answers below last as long as @code, and are never NULL. Only lack of memory is an error. */

/* What the instruction at @address does. */
struct dwarves_error *heat_code_access(struct heat_code *code, uint64_t address,
				       const struct heat_access **out);

/* The accesses around an instruction, in the order of the code. */
struct heat_neighbours {
	/*
	 * Every HEAT_MEMBER access of the innermost loop that holds it, less the loops inside that one; or
	 * outside any loop, of its basic block and the nearest that always run before it. Instructions of one
	 * loop or block get the same pointer, so it can serve as a key.
	 */
	const struct heat_access *const *together;
	size_t together_count;
	bool is_loop;

	/*
	 * A branch is a block of the loop that a round may skip. Branch 0 stands for all the other blocks.
	 * When a branch runs, so does its parent, which has a lower number.
	 */
	uint32_t branch;	  /* of the instruction */
	const uint32_t *branches; /* of each access in `together` */
	const uint32_t *parents;  /* of each branch */
	uint32_t branch_count;
};

struct dwarves_error *heat_code_neighbours(struct heat_code *code, uint64_t address,
					   struct heat_neighbours *out);
