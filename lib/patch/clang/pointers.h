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
	enum byte_source byte_source;
	CXType pointee;	   /* of END_TYPED */
	uint64_t variable; /* of END_ALLOCATION, the function's result, or 0 */
	uint64_t extent;   /* of a destination: how many bytes are used, or EXTENT_UNKNOWN */
	bool is_character; /* the variable is a `char *` */
	/* Of an origin. */
	bool is_bounded; /* it comes with a length that ends inside the member */
	enum shift shift;
	struct node *member;	      /* it is the address of this member */
	uint64_t typed_variable;      /* it is the value of this pointer to numbers */
	struct node *call;	      /* of END_ALLOCATION */
	struct node *alternatives[2]; /* the branches of a conditional that the rest does not tell all of */
};

bool is_untyped_pointer(struct walker *walker, CXType type);
/* `(uintptr_t)p` */
bool is_address_as_number(struct walker *walker, struct node *node);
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
void note_parameter_as_array(struct walker *walker, struct node *node);
/* Of `p += amount`. */
struct end origin_of_step(struct walker *walker, struct node *node);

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

/* ---- detours.c: untyped pointers that have no name of their own ---- */

bool is_void_pointer(struct walker *walker, CXType type);
/* Whether @type is an array of untyped pointers, or points to one such pointer. */
bool leads_to_slot(struct walker *walker, CXType type);
/* The end for the pointers that @node, which has such a type, leads to. */
struct end slot_behind(struct walker *walker, struct node *node);
void judge_same_slot(struct walker *walker, struct end one, struct end other, struct node *where);
/* @declaration, whose @type leads to a slot, gets @value. */
void judge_slot_store(struct walker *walker, CXCursor declaration, CXType type, struct node *value);
void judge_slot_list(struct walker *walker, struct node *list, struct end slot);
/* @function is null for a call through a pointer. */
void judge_slot_argument(struct walker *walker, CXCursor function, CXType function_type, unsigned index,
			 struct node *argument);

/* One end for each `void *` in the standard library's templates, a lambda's result, or an unnamed array. */
struct end end_of_unnamed(void);
bool is_library_template(struct walker *walker, CXCursor declaration);
bool is_library_buffer(struct walker *walker, CXCursor field, CXType type);
/* As end_of_callbacks(), for the result. */
struct end end_of_callback_results(struct walker *walker, CXType function, CXType type);
/* @cast makes a pointer to a function of the type @to. */
void judge_function_cast(struct walker *walker, struct node *cast, CXType to);

void judge_variable_argument(struct walker *walker, CXCursor function, struct node *argument);
/* If @argument is a va_list, @function gets the caller's variable arguments. */
void note_argument_list(struct walker *walker, CXCursor function, struct node *argument);
/* Whether @node is `va_arg(list, void *)`. */
bool is_va_arg(struct walker *walker, struct node *node);
struct end end_of_arguments(struct walker *walker, struct node *node);

/* ---- numbers.c: integers that may hold the size of a struct ---- */

/* Whether @type is a number, or an array of them. */
bool holds_numbers(struct walker *walker, CXType type);
/* @declaration gets the value of @node. */
void note_number_stored(struct walker *walker, CXCursor declaration, struct node *node);
/* So does @parameter of @function, which is null for a call through a pointer. */
void note_number_passed(struct walker *walker, CXCursor function, struct end parameter, struct node *node);
/* The parameter @own of @function gets what is passed to @callbacks. */
void note_number_parameter(struct walker *walker, CXCursor function, struct end callbacks, struct end own);
/* @pointer gets @node, and so the two lead to the same numbers. */
void note_number_shared(struct walker *walker, struct end pointer, struct node *node);
/* @node is the length that comes with the first member's address, of the struct with the key @holder. */
void note_number_as_length(struct walker *walker, struct node *node, uint64_t holder);
/* For operators, conditions and cases. */
void judge_number_use(struct walker *walker, struct node *node);

/* ---- distances.c: two addresses that are subtracted or compared ---- */

/* @node is a binary operator, on pointers or on integers that may be addresses. */
void judge_distance(struct walker *walker, struct node *node);
/* The struct from one of which to another @node is the distance in bytes, or NULL. */
struct record *record_of_stride(struct walker *walker, struct node *node);
/* @declaration gets @value. If that is an integer with a name, it may be an address. */
void note_address_copied(struct walker *walker, CXCursor declaration, struct node *value);
/* @cast makes a pointer to @record of a constant. */
void judge_null_cast(struct walker *walker, struct node *cast, struct record *record);

/* ---- members.c: the address of a member, through which more is reached ---- */

/* Of `p->a.b.c`: `p->a`, and the struct that p points to. */
struct node *outermost_member(struct walker *walker, struct node *member);
struct record *outermost_holder(struct walker *walker, struct node *member);
/* The part of judge_flow() that is about members. */
void judge_reach(struct walker *walker, struct end origin, struct end destination, const struct node *where);
/* @origin comes with the product of @count @lengths. Returns whether that keeps it inside its member. */
bool judge_length(struct walker *walker, struct end origin, struct node *const *lengths, unsigned count,
		  bool is_surely_length);
/* How many bytes from p on are needed for @node, which is `*p` or `p[i]`. */
uint64_t extent_of_index(struct walker *walker, struct node *node);
/* Not to characters: those are untyped. */
bool is_number_pointer(struct walker *walker, CXType type);
/* The variable, member or result that @node is the value of, or 0. */
uint64_t number_pointer_named_by(struct walker *walker, struct node *node);
/* @is_bounded: see judge_length(). */
void judge_number_pointer_store(struct walker *walker, struct end pointer, struct node *value,
				bool is_bounded);
/* For subscripts and operators. */
void judge_number_pointer_step(struct walker *walker, struct node *node);

/* ---- unions.c: pointers that change their type in a union ---- */

/* @field, if it is one, gets a value. */
void note_member_stored(struct walker *walker, CXCursor field);
/* So does the arm of @record that has @type. */
void note_arm_stored(struct walker *walker, const struct record *record, CXType type);
void judge_member_use(struct walker *walker, struct node *node);

/* ---- linkage.c: declarations that other units may not agree with ---- */

/* @declaration, a function or a variable, is defined or used at @where. */
void note_linkage(struct walker *walker, CXCursor declaration, struct node *where);
