/*
 * Types as the dataflow needs them: without typedefs and qualifiers, and with what they point to looked up
 * only when an access goes through the pointer.
 *
 * Nothing here fails. When memory runs out, heat_types.is_out_of_memory is set for good, and the answer is
 * one that names nothing.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "base/vector.h"
#include "heat/access.h"

struct heat_types {
	struct arena arena;
	struct map shapes;     /* a dwarves_type -> struct shape */
	struct map identities; /* a hash of name and layout -> struct heat_type */
	struct map members;    /* a hash of type and path -> struct heat_member */
	struct map landed;     /* a hash of the arguments of member_at() -> its answer */
	VECTOR(const char *) remarks;
	const char *unit_name; /* of the code at hand: it decides between structs of one name */
	bool is_out_of_memory;
};

/* Where a type came from, and so where to look for what it only declares. */
struct origin {
	struct dwarves_file *file;
	const char *unit_name;
};

enum shape_kind {
	SHAPE_VOID,
	SHAPE_SCALAR,
	SHAPE_POINTER, /* or a reference */
	SHAPE_FUNCTION,
	SHAPE_ARRAY,
	SHAPE_RECORD,	/* a struct, class or union */
	SHAPE_DECLARED, /* a record without a body; see shape_defined() */
};

struct shape {
	enum shape_kind kind;
	uint32_t serial; /* in the order of their making, for sorting */
	uint64_t size;	 /* 0 for an array without a length */
	const struct dwarves_type *type;
	const struct dwarves_type *namer; /* `type` or its typedef: what shape_of() makes this shape of */
	const char *name;		  /* of a record: its own or its typedef's, or NULL */
	struct origin origin;

	/* These are made when first needed. */
	const struct shape
		*target; /* for SHAPE_DECLARED, the only definition, or itself if there is no such */
	const struct field *fields;
	size_t field_count;
	const struct heat_type *identity;
};

struct field {
	const struct dwarves_member *member;
	const struct shape *shape;
	uint64_t start, end; /* the bytes that it has a part of */
	bool is_last;	     /* no other starts after it */
};

/* Never NULL. @type may be. */
const struct shape *shape_of(struct heat_types *types, struct origin origin, const struct dwarves_type *type);

/* What a pointer points to, a function returns, or an array holds. */
const struct shape *shape_target(struct heat_types *types, const struct shape *shape);

/* The definition of a SHAPE_DECLARED, if the file has one. Any other shape stands for itself. */
const struct shape *shape_defined(struct heat_types *types, const struct shape *shape);

/* The members and bases of a record whose place is known. */
const struct field *shape_fields(struct heat_types *types, const struct shape *record, size_t *count);

/* NULL only when out of memory. */
const struct heat_type *shape_identity(struct heat_types *types, const struct shape *record);

const struct shape *shape_of_identity(const struct heat_type *identity);

/* Two units have two shapes for one type. Scalars of one size count as the same. */
bool shapes_are_same(struct heat_types *types, const struct shape *a, const struct shape *b);

/* Zeroed, and owned by @types. */
void *types_allocate(struct heat_types *types, size_t size);

/* Pass @is_done on, and note that memory ran out if it is false. */
static inline bool types_check(struct heat_types *types, bool is_done)
{
	types->is_out_of_memory |= !is_done;
	return is_done;
}

/*
 * Consume the error of a question to a file, and tell whether there was none. Damage becomes a remark, since
 * the rest of a profile is still of use.
 */
bool types_absorb(struct heat_types *types, struct dwarves_error *error);

void types_remark(struct heat_types *types, const char *text);

static inline struct dwarves_error *types_error(const struct heat_types *types)
{
	return types->is_out_of_memory ? error_no_memory() : NULL;
}
