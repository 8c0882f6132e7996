/* The types of what code refers to by address: variables, and the results of functions. */
#pragma once

#include "heat/image/image.h"

struct global {
	const char *name;
	uint64_t address, size;
	const struct shape *shape; /* SHAPE_VOID if only its symbol tells of it */
	bool is_per_cpu;
};

/* These two give NULL if there is none. Both know imports. */
const struct global *global_at(struct image *image, uint64_t address);
const struct global *thread_variable_at(struct image *image, uint64_t offset);

/* What the function at @address returns; SHAPE_VOID if that is not known. */
const struct shape *result_of_function(struct image *image, uint64_t address);

/* Whether the function at @address is one of the well-known ones that do not return. */
bool function_never_returns(struct image *image, uint64_t address);

/* The kernel's struct task_struct, or SHAPE_VOID. */
const struct shape *task_shape(struct image *image);
