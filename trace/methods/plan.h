/*
 * Planning the probes that follow one struct through a kernel or a program: which functions take it, where
 * it is safe to stop them, where the pointer arrives, and which members to record. The plan says nothing of
 * how a probe is placed, so a kernel module and a BPF program can both be made from it.
 *
 * This is a static library on top of the public headers, and no part of the installed interface. Take the
 * steps below in their order, and stop at the first error.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "base/name_list.h"

struct kallsyms;

enum plan_source {
	FROM_KERNEL_DWARF, /* a vmlinux and modules, which need not be running */
	FROM_KERNEL_BTF,   /* the files of /sys/kernel/btf, with the running kernel's symbols */
	FROM_PROGRAMS,	   /* programs and shared libraries, with DWARF */
};

struct forbidden_range {
	uint64_t start, end;
	const char *reason;
};

/* The kernel, one of its modules, a program or a library. */
struct probe_image {
	const char *path;
	const char *module;	   /* NULL for the kernel; of a program, the name of its file */
	struct dwarves_file *file; /* only of a program */
	unsigned machine;
	unsigned char build_id[64];
	size_t build_id_size;
	VECTOR(const struct dwarves_symbol *) symbols; /* by name */
	struct map anchors;			       /* from the name of a section, as a pointer */
	VECTOR(struct forbidden_range) forbidden;
	bool is_probed;
};

/* How a member becomes a number. */
enum reducer {
	REDUCE_INTEGER,
	REDUCE_BIG_ENDIAN,
	REDUCE_POINTER,
	REDUCE_LOCK,
	REDUCE_LIST,
	REDUCE_HLIST,
	REDUCE_WAITERS,
	REDUCE_FLOAT, /* only in programs */
};

/* A member of the state: the small struct that a probe fills from the traced one. */
struct probe_field {
	const char *name;
	const struct dwarves_type *type;
	const struct dwarves_type *enumeration; /* names its values, or NULL */
	enum reducer reducer;
	uint64_t source_offset; /* in bits */
	unsigned bits;		/* in the state */
	bool is_signed;
	uint64_t offset; /* in bits, in the state */
};

/* A copy of a function that takes the class: either probed, or left out for a reason. */
struct method {
	const struct dwarves_function *function;
	const struct dwarves_copy *copy; /* NULL if it has no code, and with BTF */
	const char *symbol;
	const char *label; /* the symbol, and what tells it from its namesakes */
	const char *reason;
	bool is_chosen; /* by the patterns */
	struct probe_image *image;
	/* A function of the same section whose name is unique. Static functions can be told apart only by
	 * their distance from it. */
	const struct dwarves_symbol *anchor;
	size_t parameter;
	unsigned argument;    /* among the argument registers, and after those the words on the stack */
	unsigned result_bits; /* of what it returns in one register; 0 if that is nothing, or not certain */
};

typedef VECTOR(struct method) method_list;

static inline bool is_cold_fragment(const struct method *method)
{
	return method->copy && (method->copy->flags & DWARVES_COPY_COLD);
}

/* Start with a zeroed one. */
struct probe_plan {
	enum plan_source source;
	const struct kallsyms *kallsyms;
	struct dwarves_model *model;
	const struct dwarves_type *class;
	const char *name; /* of the class; in a kernel, an identifier */
	VECTOR(struct probe_image) images;
	VECTOR(struct probe_field) fields;
	uint64_t state_size;
	method_list probed, skipped;
	VECTOR(struct dwarves_error *) remarks; /* guesses, and wishes without effect: for the user to read */
	struct arena arena;
};

/* What it refers to must outlive the plan. */
struct probe_request {
	enum plan_source source;
	const char *const *paths; /* the kernel and any modules, or the programs */
	size_t path_count;
	const struct kallsyms *kallsyms; /* for FROM_KERNEL_BTF */
	const char *class_name;		 /* "sock" or "struct sock" */
	void (*progress)(void *context, double done);
	void *context;
};

/*
 * Load the files, and find the class. If there is no such type, the code is DWARVES_ERROR_NOT_FOUND. If a
 * file cannot be used, the plan's model has the problems.
 */
struct dwarves_error *probe_plan_load(struct probe_plan *plan, const struct probe_request *request);

/*
 * Choose the members to record. @patterns are as for struct pattern_selection. Fails with
 * DWARVES_ERROR_NOT_FOUND if one matches nothing, and DWARVES_ERROR_LIMIT if there are too many members.
 */
struct dwarves_error *probe_plan_choose_fields(struct probe_plan *plan, const name_list *patterns);

/* Name the values of the fields that match @pattern by the enum that is, or has, @enum_name. Optional. */
struct dwarves_error *probe_plan_name_values(struct probe_plan *plan, const char *pattern,
					     const char *enum_name);

/*
 * Sort the functions that take the class into probed and skipped. @blacklist has patterns for the ends of
 * compile units' names. Fails with DWARVES_ERROR_NOT_FOUND if one of @patterns matches nothing.
 */
struct dwarves_error *probe_plan_choose_methods(struct probe_plan *plan, const name_list *patterns,
						const name_list *blacklist);

void probe_plan_free(struct probe_plan *plan);
