/*
 * Where a pointer comes from and where it goes.
 *
 * A pointer to a struct is harmless until it becomes a pointer to something else. That often takes two steps,
 * by way of an untyped pointer: a `void *` or a `char *`. So each conversion is traced back through casts and
 * arithmetic to its origin, and judged with its destination:
 *
 *	(struct header *)(void *)&packet	typed to typed: an overlay, judged here
 *	write_all(fd, &packet, size)		typed to a variable: what that function does is for flows/
 */
#pragma once

#include "patch/clang/walker.h"

enum end_kind {
	END_UNKNOWN,
	END_NOTHING, /* a null pointer */
	END_TYPED,
	END_VARIABLE, /* an untyped pointer with a name: a variable, parameter, member or function result */
	END_BYTES,    /* an array of characters, a mapped file, or a place where bytes are read or written */
	END_ALLOCATION,
	END_ADDRESS, /* a number */
};

/* What was added to an untyped pointer. A later one outweighs an earlier. */
enum shift {
	SHIFT_NONE,
	SHIFT_SIZEOF,
	SHIFT_VARIABLE,
	SHIFT_CONSTANT,
	SHIFT_OFFSETOF
};

/* An origin or a destination. */
struct end {
	enum end_kind kind;
	CXType pointee;	   /* of END_TYPED */
	uint64_t variable; /* of END_ALLOCATION, the function's result, or 0 */
	bool is_character; /* the variable is a `char *` */
	enum byte_source byte_source;
	/* Of an origin. */
	enum shift shift;
	struct node *member;	  /* it is the address of this member */
	struct node *call;	  /* of END_ALLOCATION */
	struct node *alternative; /* the other branch of a conditional */
};

bool is_untyped_pointer(struct walker *walker, CXType type);
bool is_allocator(const char *name);
/* Whether @name is that of one of the allocators of the C library or the kernel, which need no look inside.
 */
bool is_standard_allocator(const char *name);

/* The end for what @declaration holds, or returns if it is a function. It has the untyped pointer @type. */
struct end end_of_variable(struct walker *walker, CXCursor declaration, CXType type);
struct end end_of_parameter(struct walker *walker, CXCursor function, unsigned index, CXType type);
/* One end for that parameter of all functions of the type @function that are called through pointers. */
struct end end_of_callbacks(struct walker *walker, CXType function, unsigned index, CXType type);

/* If the unit does not define @function, another tells what becomes of its parameter or result @pointer. */
void note_defined_elsewhere(struct walker *walker, CXCursor function, struct end pointer);

struct end origin_of(struct walker *walker, struct node *node);

/* Judge that the value from @origin reaches @destination at @where. */
void judge_flow(struct walker *walker, struct end origin, struct end destination, struct node *where);

/* The struct that @member, an expression, is part of must keep its layout, and so must any around that. */
void freeze_holders(struct walker *walker, struct node *member, const struct node *where,
		    const char *predicate);

/* A pointer to a @from becomes one to a @to. */
void judge_overlay(struct walker *walker, CXType from, CXType to, struct node *where);

/* The bytes of a @from become those of a @to. */
void judge_reinterpretation(struct walker *walker, CXType from, CXType to, const struct node *where);

/* Judge that @declaration gets the value of @node. */
void judge_store(struct walker *walker, CXCursor declaration, struct node *node);

/* For casts, operators, subscripts, variables, return statements and assembly. */
void judge_pointer_use(struct walker *walker, struct node *node);

/* ---- numbers.c: integers that may hold the size of a struct ---- */

/* Whether @node is a sizeof or names an integer. Other expressions are not followed. */
bool may_be_size(struct walker *walker, struct node *node);
/* The integer with the key @variable, or 0 if it has no name, gets the value of @node. */
void note_number_stored(struct walker *walker, uint64_t variable, struct node *node);
/* For binary operators and cases. */
void note_number_tested(struct walker *walker, struct node *node);

/* ---- linkage.c: declarations that other units may not agree with ---- */

/* @declaration, a function or a variable, is defined or used at @where. */
void note_linkage(struct walker *walker, CXCursor declaration, struct node *where);
