/* Questions about types: what lies at an offset, where a member lies, and what holds or uses a type. */
#ifndef DWARVES_QUERY_H
#define DWARVES_QUERY_H

#include "dwarves.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Members by path and by offset ---- */

enum dwarves_path_kind {
	DWARVES_PATH_MEMBER,  /**< a member, or an element of one */
	DWARVES_PATH_HOLE,    /**< unused bytes between two members */
	DWARVES_PATH_PADDING, /**< unused bytes after the last */
	DWARVES_PATH_UNKNOWN, /**< bytes that may belong to a member which the debug information does not
				 place */
};

/** The way from a type to something inside it. It must not outlive the model. */
struct dwarves_path {
	const struct dwarves_path *next; /**< the next answer, or NULL */
	enum dwarves_path_kind kind;
	bool is_size_unknown;
	/** Such as "rows[1].v[2]". For unused bytes it leads to the struct that has them, and may be "". */
	const char *text;
	const struct dwarves_type *type; /**< of what `text` leads to */
	/** The first and the last member on the way, anonymous ones included; NULL if there is none. */
	const struct dwarves_member *outermost, *innermost;
	const struct dwarves_member *after; /**< of unused bytes: the member that ends before them, or NULL */
	uint64_t bit_offset;		    /**< from the start of the type that was asked about */
	uint64_t bit_size;		    /**< of a bit-field, its width */
};

/**
 * Find what a path such as "se.vruntime" or "rows[1].v" leads to in @type.
 *
 * Names are looked up as in C and C++, through anonymous members and bases. The name of a base, with or
 * without its template arguments, counts as a member. Fails with DWARVES_ERROR_NOT_FOUND if there is no such
 * member or element, DWARVES_ERROR_BAD_ARGUMENT if the path is malformed or ambiguous, and
 * DWARVES_ERROR_UNSUPPORTED if the debug information does not place it. The message reads on from the name
 * of the type: "has no member 'x'".
 */
DWARVES_API struct dwarves_error *dwarves_type_member_by_path(const struct dwarves_type *type,
							      const char *path, struct dwarves_path **out);

/**
 * Find all that has a part of the byte at @offset: the innermost member in each arm of a union, or each
 * bit-field there, or else the hole. A flexible array reaches past the end of @type; without one, an offset
 * there fails with DWARVES_ERROR_NOT_FOUND.
 */
DWARVES_API struct dwarves_error *dwarves_type_members_at(const struct dwarves_type *type, uint64_t offset,
							  struct dwarves_path **out);

/** Free the first of some answers, and with it the rest. Accepts NULL. */
DWARVES_API void dwarves_path_free(struct dwarves_path *path);

/* ---- Members by their type ---- */

/** Finds the members of some types in any holder. It remembers its work, so one thread at a time may ask. */
struct dwarves_member_search;

enum dwarves_member_search_flag {
	DWARVES_SEARCH_POINTERS =
		1 << 0, /**< members that point or refer to the types, not those that are one */
	DWARVES_SEARCH_ANY_DEPTH = 1 << 1, /**< also inside members whose type has a name */
};

/** A type stands for all that have its kind and qualified name. @flags is enum dwarves_member_search_flag. */
DWARVES_API struct dwarves_error *dwarves_member_search_new(const struct dwarves_type *const *types,
							    size_t count, unsigned flags,
							    struct dwarves_member_search **out);
DWARVES_API void dwarves_member_search_free(struct dwarves_member_search *search);

/** How many such members @holder has, counting an array as one; at most 2^31 - 1. */
DWARVES_API struct dwarves_error *dwarves_member_search_count(struct dwarves_member_search *search,
							      const struct dwarves_type *holder,
							      uint64_t *count);

/**
 * The first @most of them, or NULL for none. A path leads through element 0 of any array on its way. Its kind
 * is DWARVES_PATH_UNKNOWN if the debug information does not place the member.
 */
DWARVES_API struct dwarves_error *dwarves_member_search_paths(struct dwarves_member_search *search,
							      const struct dwarves_type *holder, size_t most,
							      struct dwarves_path **out);

/* ---- Methods: the functions that take a pointer or reference to a type ---- */

/** The index of the first parameter of @prototype that points to @type or a namesake of it; or -1. */
DWARVES_API int dwarves_type_method_parameter(const struct dwarves_type *type,
					      const struct dwarves_type *prototype);

/** Store in @counts[i] how many functions of @model are methods of @types[i]. Needs DWARVES_LOAD_FUNCTIONS.
 */
DWARVES_API struct dwarves_error *dwarves_model_count_methods(const struct dwarves_model *model,
							      const struct dwarves_type *const *types,
							      size_t count, uint64_t *counts);

/* ---- Holders: what has a struct by value, at any depth ---- */

struct dwarves_holder_index;

struct dwarves_holder {
	const struct dwarves_holder *next;
	const struct dwarves_type *type; /**< a struct, class, union or typedef; or that of the array */
	const struct dwarves_variable *variable; /**< a static array, or NULL */
	uint64_t new_size; /**< once a plan is followed; 0 if that cannot be worked out */
};

/** With DWARVES_LOAD_VARIABLES, static arrays are holders too. The index must not outlive the model. */
DWARVES_API struct dwarves_error *dwarves_holder_index_new(const struct dwarves_model *model,
							   struct dwarves_holder_index **out);
DWARVES_API void dwarves_holder_index_free(struct dwarves_holder_index *index);

/**
 * All that hold @type, each once and after those that it holds; NULL for none. @plan is one for @type, or
 * NULL to leave each size as it is. The list lasts until the next call with @index.
 */
DWARVES_API struct dwarves_error *dwarves_holders_of(struct dwarves_holder_index *index,
						     const struct dwarves_type *type,
						     struct dwarves_plan *plan,
						     const struct dwarves_holder **out);

/* ---- What objects cost in memory ---- */

enum dwarves_allocator {
	DWARVES_KMALLOC,
	DWARVES_GLIBC,
	DWARVES_JEMALLOC,
	DWARVES_JEMALLOC_8, /**< built with a quantum of 8 bytes, as in Redis */
};

/** This struct does not grow. */
struct dwarves_size_class {
	uint64_t taken;	       /**< the memory that one allocation takes */
	uint64_t usable;       /**< what the program may use of that */
	uint64_t usable_below; /**< the largest request that takes less; 0 in the smallest class */
};

/** The class of a request for @size bytes that is to hold a @type. False if that does not follow from these.
 */
DWARVES_API bool dwarves_size_class(enum dwarves_allocator allocator, const struct dwarves_type *type,
				    uint64_t size, struct dwarves_size_class *out);

/** How many objects of each type are live. It must not outlive the model. */
struct dwarves_object_counts;

/** A line of the file that the counts came from. */
struct dwarves_counted {
	const char *name;
	const struct dwarves_type *type; /**< NULL if the model has none to match */
	uint64_t count;
	uint64_t object_size; /**< of a slab cache, whose type is inferred from its name and this; otherwise 0
			       */
};

/** Read a copy of /proc/slabinfo, or a file with a type and a count on each line. */
DWARVES_API struct dwarves_error *dwarves_object_counts_read(const struct dwarves_model *model,
							     const char *path,
							     struct dwarves_object_counts **out);
DWARVES_API void dwarves_object_counts_free(struct dwarves_object_counts *counts);

/** NULL past the last. */
DWARVES_API const struct dwarves_counted *
dwarves_object_counts_line(const struct dwarves_object_counts *counts, size_t index);

/** The sum of the lines for @type and its namesakes. Objects inside others are not among them. */
DWARVES_API uint64_t dwarves_object_count(const struct dwarves_object_counts *counts,
					  const struct dwarves_type *type);

#ifdef __cplusplus
}
#endif

#endif
