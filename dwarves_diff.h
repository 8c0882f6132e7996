/* libdwarves: what changed between two builds. */
#ifndef DWARVES_DIFF_H
#define DWARVES_DIFF_H

#include "dwarves.h"

#ifdef __cplusplus
extern "C" {
#endif

/** The changes from one model to another. It must not outlive either. */
struct dwarves_diff;

enum dwarves_diff_part {
	DWARVES_DIFF_TYPES = 1 << 0,
	DWARVES_DIFF_FUNCTIONS = 1 << 1,
	DWARVES_DIFF_VARIABLES = 1 << 2,
};

struct dwarves_diff_opts {
	size_t size;
	unsigned parts; /**< enum dwarves_diff_part; 0 for all */
	bool check_abi; /**< find the changes that break callers of exported symbols */
	/**
	 * With check_abi: whether callers can see what the source file @path defines. A struct that they
	 * cannot see, and reach only through pointers, may change freely. NULL: they see everything.
	 */
	bool (*is_public)(void *context, const char *path);
	void *context;
};

enum dwarves_change_flag {
	DWARVES_CHANGE_ADDED = 1 << 0,
	DWARVES_CHANGE_REMOVED = 1 << 1,
	DWARVES_CHANGE_EFFECT = 1 << 2, /**< it changed only because a type that it holds did */
	DWARVES_CHANGE_GREW = 1 << 3,	/**< it is in both builds, and is larger in the new one */
	DWARVES_CHANGE_MORE_HOLES = 1 << 4,
	DWARVES_CHANGE_BREAKS_ABI = 1 << 5,
};

struct dwarves_change {
	enum dwarves_diff_part part;
	unsigned flags;	  /**< enum dwarves_change_flag */
	const char *name; /**< qualified */
	const char *unit; /**< in the new build, unless it was removed; "" if there is none */
	/** The type itself, a variable's type or a function's prototype; NULL where there is none. */
	const struct dwarves_type *old_type, *new_type;
	uint64_t old_size, new_size; /**< of a function, its code; 0 where absent or not known */
};

/** What both models must be loaded with for these options: enum dwarves_load_part. */
DWARVES_API unsigned dwarves_diff_needs(const struct dwarves_diff_opts *opts);

DWARVES_API struct dwarves_error *dwarves_diff_models(const struct dwarves_model *old_model,
						      const struct dwarves_model *new_model,
						      const struct dwarves_diff_opts *opts,
						      struct dwarves_diff **out);
DWARVES_API void dwarves_diff_free(struct dwarves_diff *diff);

/** Each change once, by unit and name, with the additions last; NULL past the last. */
DWARVES_API const struct dwarves_change *dwarves_diff_change(const struct dwarves_diff *diff, size_t index);

enum dwarves_diff_print_flag {
	DWARVES_DIFF_PRINT_DETAILS = 1 << 0,
	DWARVES_DIFF_PRINT_TERSE = 1 << 1, /**< for each type, a line that names the kinds of change */
	DWARVES_DIFF_PRINT_NO_UNITS = 1 << 2,
};

struct dwarves_diff_print_opts {
	size_t size;
	unsigned flags;		 /**< enum dwarves_diff_print_flag */
	unsigned cacheline_size; /**< 0 for 64 */
	const char *title;	 /**< heads the totals over all units; NULL for none */
};

/** Print every change as text. Fails if @stream does. */
DWARVES_API struct dwarves_error *
dwarves_diff_print(const struct dwarves_diff *diff, const struct dwarves_diff_print_opts *opts, FILE *stream);

/** Print one change, with all its details, as a JSON object without a newline. */
DWARVES_API struct dwarves_error *dwarves_change_print_json(const struct dwarves_change *change,
							    const struct dwarves_diff_print_opts *opts,
							    FILE *stream);

#ifdef __cplusplus
}
#endif

#endif
