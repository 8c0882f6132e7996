/*
 * Running on a stack of our own. Types nest up to TYPE_DEPTH_LIMIT deep and are walked by recursion, which
 * takes megabytes, but a caller's thread may have as little as 256 KiB. So each entry that walks types
 * switches stacks. The thread stays the same: callbacks, errno and the locks of streams behave as they would
 * without it.
 */
#pragma once

#include "base/error.h"

/* Returns what @work does, or an error if there is no room for the stack. It costs a few system calls. */
struct dwarves_error *deep_stack_call(struct dwarves_error *(*work)(void *context), void *context);

/* A stack that is kept from call to call, which spares most of that cost. A zeroed one is made by its first
 * call. */
struct deep_stack {
	char *memory;
};

/* One call at a time. */
struct dwarves_error *deep_stack_call_on(struct deep_stack *stack,
					 struct dwarves_error *(*work)(void *context), void *context);
void deep_stack_free(struct deep_stack *stack);

/*
 * For a @function that returns an error and has parameters of the given types, up to six, define
 * function_on_deep_stack() with the same ones:
 *
 *	DEEP_STACK_WRAPPER(emit, const struct dwarves_emit_opts *, FILE *)
 */
#define DEEP_STACK_WRAPPER(function, ...)                                                                    \
	struct function##_arguments {                                                                        \
		DEEP_EACH(DEEP_FIELD, DEEP_NOTHING, __VA_ARGS__)                                             \
	};                                                                                                   \
	static struct dwarves_error *function##_unpacked(void *context)                                      \
	{                                                                                                    \
		const struct function##_arguments *call = context;                                           \
                                                                                                             \
		return function(DEEP_EACH(DEEP_ARGUMENT, DEEP_COMMA, __VA_ARGS__));                          \
	}                                                                                                    \
	static struct dwarves_error *function##_on_deep_stack(                                               \
		DEEP_EACH(DEEP_PARAMETER, DEEP_COMMA, __VA_ARGS__))                                          \
	{                                                                                                    \
		struct function##_arguments call = { DEEP_EACH(DEEP_VALUE, DEEP_COMMA, __VA_ARGS__) };       \
                                                                                                             \
		return deep_stack_call(function##_unpacked, &call);                                          \
	}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names. */
#define DEEP_FIELD(type, name) type name;
#define DEEP_PARAMETER(type, name) type name
#define DEEP_ARGUMENT(type, name) call->name
#define DEEP_VALUE(type, name) .name = name
#define DEEP_COMMA() ,
#define DEEP_NOTHING()

/* each(type, name) for every type, with between() between them. */
#define DEEP_EACH(each, between, ...)                                                                        \
	DEEP_PICK(__VA_ARGS__, DEEP_6, DEEP_5, DEEP_4, DEEP_3, DEEP_2, DEEP_1, )(each, between, __VA_ARGS__)
#define DEEP_PICK(a, b, c, d, e, f, chosen, ...) chosen
#define DEEP_1(each, between, type) each(type, a1)
#define DEEP_2(each, between, type, ...) each(type, a2) between() DEEP_1(each, between, __VA_ARGS__)
#define DEEP_3(each, between, type, ...) each(type, a3) between() DEEP_2(each, between, __VA_ARGS__)
#define DEEP_4(each, between, type, ...) each(type, a4) between() DEEP_3(each, between, __VA_ARGS__)
#define DEEP_5(each, between, type, ...) each(type, a5) between() DEEP_4(each, between, __VA_ARGS__)
#define DEEP_6(each, between, type, ...) each(type, a6) between() DEEP_5(each, between, __VA_ARGS__)
/* NOLINTEND(bugprone-macro-parentheses) */
