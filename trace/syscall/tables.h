/*
 * All that is known of one machine's system calls: numbers, arguments, constants and structs. It is read from
 * a text and a piece of BTF, which a recorded file holds, so that printing needs nothing of the machine that
 * prints. The text is tables/calls.txt, after lines like these:
 *
 *	machine x86_64 i386
 *	constant open_flags WRONLY 1 3		a family, a name, and in hexadecimal a value and its mask
 *	constant calls openat 101 ffffffff
 */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/map.h"
#include "base/out.h"
#include "base/vector.h"
#include "syscall/kernel/shared.h"

/* Of the text, and so of any name. */
#define LONGEST_WORD 200

/* It is in a value if the bits of @mask there equal @value. */
struct constant {
	const char *name;
	uint64_t value, mask;
};

struct family {
	const char *name;
	VECTOR(struct constant) constants;
};

/* A struct or enum of the kernel. */
struct kernel_type {
	const char *name;
	const struct dwarves_type *type; /* NULL if the kernel has none, or before tables_read_types() */
	uint64_t size;
};

enum value_form {
	FORM_UNUSED,
	FORM_SIGNED,
	FORM_UNSIGNED,
	FORM_HEX,
	FORM_ID,    /* of a user or group, where -1 means none */
	FORM_LIMIT, /* of a resource, where -1 means none */
	FORM_MODE,
	FORM_DESCRIPTOR,
	FORM_DIRECTORY,
	FORM_SIGNAL,
	FORM_SIGNAL_CODE,
	FORM_HANDLER,
	FORM_WAIT_STATUS,
	FORM_BIG_ENDIAN,
	FORM_LOW_HALF, /* of a signed number of 64 bits; the argument's count has the high half */
	FORM_OWN_SIZE, /* a member that tells where its struct ends */
	FORM_FAMILY,
	FORM_ENUM,
	FORM_NEVER, /* the result of a call that does not return */

	/* These are only ever in memory. */
	FORM_BUFFER,
	FORM_TEXT, /* a buffer to which the limit on buffers does not apply */
	FORM_OPTION,
	FORM_STRING,
	FORM_STRINGS,
	FORM_SOCKADDR,
	FORM_IP_ADDRESS,
	FORM_IOVEC,
	FORM_MESSAGE,
	FORM_MESSAGES,
	FORM_SIGNAL_SET,
	FORM_DESCRIPTOR_SET,
	FORM_CPU_SET,
	FORM_CAPABILITIES, /* after a header that tells their version */
	FORM_STRUCT,
};

struct kind {
	enum value_form form;
	uint8_t size;	/* in bytes; of a struct, see its type */
	bool is_output; /* a member that means nothing before the call */
	const struct family *family;
	const struct kernel_type *type;
};

/* How an argument leads to its value. Each is the sign for it in calls.txt. */
enum direction {
	BY_VALUE = 0,
	POINTS_IN = '<',
	POINTS_OUT = '>',
	POINTS_IN_AND_OUT = '=',
	POINTS_OUT_IF_POSITIVE = '+',
	POINTS_OUT_IF_INTERRUPTED = '!',
};

enum count_source {
	COUNT_IS_ONE,
	COUNT_IS_FIXED,
	COUNT_IS_ARGUMENT,
	COUNT_IS_POINTED_TO,
	COUNT_IS_SIZE,	     /* an argument tells how many bytes of one struct there are */
	COUNT_IS_FIXED_SIZE, /* the call uses only so many bytes of one struct */
};

struct argument {
	const char *name;
	size_t name_length;
	struct kind kind;
	enum direction direction;
	enum count_source count_source;
	uint8_t count; /* a number, or the index of an argument */
	bool is_up_to_result;
};

struct signature {
	struct kind result;
	struct argument arguments[CALL_ARGUMENTS];
	size_t argument_count;
};

/* The signature of a call whose selecting argument has some value, as fcntl() with F_SETLK. */
struct variant {
	uint32_t mask, value;
	const struct signature *signature;
	struct variant *next;
};

struct call {
	const char *name;
	size_t name_length;
	const char *classes; /* the letters of calls.txt; NULL if only the name is known */
	uint32_t number;
	bool is_compat;
	bool has_own_row; /* for its ABI */
	uint8_t selector;
	struct signature signature;
	struct variant *variants;
};

struct member_kind {
	const char *pattern; /* "st_mode", "open_how.flags" or "__pad*" */
	struct kind kind;
};

/* The value of a socket option that is not an int. */
struct option_kind {
	const struct family *level;
	uint64_t number;
	struct kind kinds[2]; /* for the native and the 32-bit calls */
};

struct call_tables {
	const char *abis[2]; /* of the native and the 32-bit calls */
	struct call *calls[2][NUMBER_LIMIT];
	struct signature unknown[2]; /* six words */
	VECTOR(struct member_kind) member_kinds;
	VECTOR(struct option_kind) option_kinds;
	VECTOR(struct kernel_type *) types;
	VECTOR(struct family *) families;
	struct dwarves_model *model;

	struct arena arena;
	struct map calls_by_name[2], families_by_name, types_by_name, struct_rows;
};

struct dwarves_error *tables_parse(struct span text, struct call_tables **out);

/* Read more lines. */
struct dwarves_error *tables_add(struct call_tables *tables, struct span text);

/* Give each kernel_type its type, from raw BTF. */
struct dwarves_error *tables_read_types(struct call_tables *tables, struct span btf);

/* Accepts NULL. */
void tables_free(struct call_tables *tables);

/* NULL if there is none. */
const struct family *tables_family(const struct call_tables *tables, const char *name);
const struct kernel_type *tables_type(const struct call_tables *tables, const char *name);

static inline const struct call *tables_call(const struct call_tables *tables, bool is_compat, int32_t number)
{
	return (uint32_t)number < NUMBER_LIMIT ? tables->calls[is_compat][number] : NULL;
}

static inline const struct signature *call_signature(const struct call *call,
						     const struct call_arguments *arguments)
{
	for (const struct variant *variant = call->variants; variant; variant = variant->next)
		if ((arguments->values[call->selector] & variant->mask) == variant->value)
			return variant->signature;
	return &call->signature;
}

/* The name that stands for the whole of @value, or NULL. @family may be NULL. */
const char *family_name_of(const struct family *family, uint64_t value);

/* The text for the machine that we were built for. */
void tables_write_own(struct out *text);
