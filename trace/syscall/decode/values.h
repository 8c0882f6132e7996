/* The text of arguments and results. Nothing that these write can steer a terminal. */
#pragma once

#include "syscall/tables.h"

/* Start with values_init(). */
struct values {
	const struct call_tables *tables;
	const struct family *errors, *signals, *file_types;
	struct map member_kinds; /* by struct dwarves_member */
	struct out member_text, struct_text;
	bool is_before_call; /* the memory is from an entry */
};

void values_init(struct values *values, const struct call_tables *tables);
void values_free(struct values *values);

/* ---- scalars.c ---- */

/* The low @size bytes of @value. */
static inline uint64_t truncated(uint64_t value, unsigned size)
{
	return size >= 8 ? value : value & ((UINT64_C(1) << 8 * size) - 1);
}

/* `0x1f`, or `0`. */
void print_hex(struct out *out, uint64_t value);
void print_signed(struct out *out, int64_t value);

/* `WRONLY|CREAT|0x80000000`. @family may be NULL. */
void print_family(struct out *out, const struct family *family, uint64_t value);

/* @kind has a form before FORM_BUFFER. */
void print_scalar(const struct values *values, struct out *out, const struct kind *kind, uint64_t value);

/* Whether @value is a zero that says nothing, unlike descriptor 0 or SEEK_SET. */
bool is_plain_zero(const struct kind *kind, uint64_t value);

/* FORM_SIGNAL_SET, FORM_DESCRIPTOR_SET or FORM_CPU_SET, of which only the first @count bits are used. */
void print_set(const struct values *values, struct out *out, enum value_form form, struct span bits,
	       uint64_t count);

enum quoting {
	QUOTE_BYTES, /* as a string of C */
	QUOTE_TEXT,  /* the same, but UTF-8 stays */
	QUOTE_PATH,  /* for the inside of `<>`: no quotes */
};

void print_quoted(struct out *out, struct span bytes, enum quoting quoting);

static inline bool is_error_result(int64_t result)
{
	return result < 0 && result >= -4095;
}

/* "ENOENT", also for the kernel's own, such as "ERESTARTSYS"; NULL if it has no name. */
const char *error_name(const struct values *values, unsigned number);

/* `3`, `0x7f2a000`, `-1 ENOENT (No such file or directory)` */
void print_result(const struct values *values, struct out *out, const struct kind *kind, int64_t result);

/* ---- structs.c ---- */

/* @bytes may be fewer than the struct has. */
void print_struct(struct values *values, struct out *out, const struct kernel_type *type, struct span bytes);
void print_sockaddr(struct values *values, struct out *out, struct span bytes);

/* ---- descriptors.c ---- */

/* What an ITEM_DESCRIPTOR stands for: `</etc/passwd>`, `<pipe:[12]>`, `<TCP:[127.0.0.1:80]>`. */
void print_open_file(const struct values *values, struct out *out, const struct item *item);

/* `127.0.0.1` or `::1`, by its size. */
void print_ip_address(struct out *out, struct span address);

/* `"/run/socket"`, or `@"name"` for an abstract one. */
void print_unix_path(struct out *out, struct span path);

/* ---- items.c ---- */

/* Adjacent items whose sizes have been checked. */
struct item_run {
	const struct item *start, *end;
};

static inline struct span item_bytes(const struct item *item)
{
	return (struct span){ (const uint8_t *)(item + 1), item->size };
}

static inline const struct item *item_after(const struct item *item)
{
	return item + 1 + (item->size + sizeof(*item) - 1) / sizeof(*item);
}

/* What an argument points to, and what else it takes to show that. */
struct pointee {
	const struct argument *argument;
	struct item_run items; /* not empty */
	unsigned word_size;
	uint64_t count;	       /* the value of the argument that counts it */
	uint64_t address_room; /* the bytes that the caller had for a socket address, or for capabilities */
	const struct kind *option; /* of a socket option, if the tables tell */
};

void print_pointee(struct values *values, struct out *out, const struct pointee *pointee);

/*
 * The argument vector of execve(), where the strings that could not be read are taken from @new_vector: that
 * of the new program, whose path is @new_program. Both may be NULL. Returns whether none is missing.
 */
bool print_strings(struct out *out, struct item_run items, const struct item *new_program,
		   const struct item *new_vector);
