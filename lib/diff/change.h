/* The tree of changes that a comparison builds, and that the printers render. */
#pragma once

#include "base/vector.h"
#include "dwarves_abi.h"
#include "layout/layout.h"

/* Whatever comes in pairs is an array with these indexes. */
enum side {
	OLD,
	NEW,
	SIDES,
};

/* The ways in which something differs. The first nine are the established suite's, in its order. */
enum aspect {
	ASPECT_SIZE = 1 << 0,
	ASPECT_MEMBER_COUNT = 1 << 1,
	ASPECT_TYPE = 1 << 2,
	ASPECT_OFFSET = 1 << 3,
	ASPECT_BIT_OFFSET = 1 << 4,
	ASPECT_BIT_SIZE = 1 << 5,
	ASPECT_PADDING = 1 << 6,
	ASPECT_HOLES = 1 << 7,
	ASPECT_BIT_HOLES = 1 << 8,
	ASPECT_MEMBERS = 1 << 9, /* some came and as many went */
	ASPECT_MEMBER_SIZE = 1 << 10,
	ASPECT_ALIGNMENT = 1 << 11,
	ASPECT_VALUE = 1 << 12,
	ASPECT_VTABLE = 1 << 13,
	ASPECT_KIND = 1 << 14,
	ASPECT_LINKAGE = 1 << 15,
};

/* A data member, an enumerator or a virtual method: one of the three is set, or none if it is absent. */
struct part {
	const struct member *member;
	const struct dwarves_enumerator *enumerator;
	const struct class_item *method;
	uint64_t holder_offset; /* in bits, of the unnamed type that has the member */
};

static inline bool part_exists(const struct part *part)
{
	return part->member || part->enumerator || part->method;
}

static inline uint64_t part_bit_offset(const struct part *part)
{
	return part->holder_offset + part->member->info.bit_offset;
}

/* A part that was added, removed or changed. */
struct detail {
	struct detail *next;
	const char *name; /* with the members that lead to it, as in "a.b[].c" */
	struct part parts[SIDES];
	unsigned aspects;
	const struct change *cause; /* the change of its type, if that resized it */
};

/* One step on the way from an exported symbol to a type. */
struct abi_step {
	const struct abi_step *previous; /* NULL for the symbol itself */
	const char *symbol;
	const struct dwarves_entity *entities[SIDES]; /* the symbol's, if known */
	const struct dwarves_type *types[SIDES];      /* named; NULL for the symbol itself */
	const char *name;			      /* of the type */
	const char *via;			      /* "member next", "parameter 1"; may be NULL */
};

enum {
	MOST_CAUSES = 8
};

struct change {
	struct dwarves_change info;
	const char *keyword; /* "struct", "typedef", "function", "variable", "symbol" and so on */
	const struct dwarves_entity *entities[SIDES];
	const struct dwarves_function *functions[SIDES];
	const struct dwarves_type *bodies[SIDES]; /* what has the members, if they were compared */
	const char *linkages[SIDES];		  /* with ASPECT_LINKAGE */
	unsigned aspects;
	bool lacks_sizes; /* of a function, since BTF has none */
	bool is_retyped;  /* the type that it is declared with is another, and not only that of a member */
	struct detail *details;

	const struct change *causes[MOST_CAUSES]; /* where the changes that it inherits began */
	unsigned cause_count;

	/* Set by the ABI check. */
	struct dwarves_abi_finding abi;	 /* its verdict is 0 if there is none */
	const struct abi_step *abi_path; /* NULL for a whole file */
	const char *readable_symbol;	 /* the finding's, demangled */
	const char *label;		 /* what people know it by, if that is not its name */

	size_t sequence;
};

struct dwarves_diff {
	VECTOR(struct change *) changes;
	struct arena arena;
	int64_t uncounted; /* see dwarves_diff_uncounted_bytes() */
	bool has_many_units;

	bool has_abi; /* the rest is filled in */
	struct dwarves_abi_symbols symbols;
	VECTOR(const struct dwarves_abi_finding *) findings;
	VECTOR(const struct dwarves_waiver *) unused_waivers;
};

static inline const char *change_label(const struct change *change)
{
	return change->label ?: change->info.name;
}

/* "struct", "class", "union", "enum" or "typedef". */
const char *type_kind_word(const struct dwarves_type *type);
