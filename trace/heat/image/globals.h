/*
 * What DWARF says of the functions and variables at some addresses.
 *
 * To read them one by one would build the same types again for each compile unit. So a question that cannot
 * be answered yet is noted and counted in image.misses, and image_load_wanted() then reads all of those at
 * once.
 */
#pragma once

#include "heat/image/image.h"

/* Read what has been asked for since the last time. */
void image_load_wanted(struct image *image);

/* ---- functions.c ---- */

/* The code of a function, with its cold fragments. */
struct function_code {
	const struct dwarves_copy *copy; /* NULL if only a symbol tells of it */
	const struct dwarves_range *ranges;
	size_t range_count;
	uint64_t entry;
	struct flow_graph *flow; /* for code.c */
	bool keeps_flow;
};

/* NULL if DWARF has none there, or has not been asked yet. */
struct function_code *described_function_at(struct image *image, uint64_t address);

/* Note the functions that have code in @model. */
void add_described_functions(struct image *image, const struct dwarves_model *model);

/* What the function at @address returns; SHAPE_VOID if that is not known. */
const struct shape *result_of_function(struct image *image, uint64_t address);

/* Whether the function at @address is one of the well-known ones that do not return. */
bool function_never_returns(struct image *image, uint64_t address);

/* ---- globals.c ---- */

struct global {
	const char *name;
	uint64_t address, size;
	const struct shape *shape; /* SHAPE_VOID if only its symbol tells of it */
	bool is_per_cpu, is_thread_local;
	bool is_wanted; /* it has not been read yet */
};

/* These two give NULL if there is none. Both know imports. */
const struct global *global_at(struct image *image, uint64_t address);
const struct global *thread_variable_at(struct image *image, uint64_t offset);

/* The global of @symbol, which has its name, address and size. NULL when out of memory. */
const struct global *global_like(struct image *image, const struct global *symbol);

/* The kernel's struct task_struct, or SHAPE_VOID. */
const struct shape *task_shape(struct image *image);
