/* The tables of the running system: ours, completed by what the kernel says of its calls and types. */
#pragma once

#include "syscall/blocks.h"
#include "syscall/live/kernel_types.h"

struct own_tables {
	struct call_tables *tables;
	struct out text, btf; /* what they were read from */
	struct kernel_types kernel;
};

/* Start with a zeroed one, and free it whatever the result. */
struct dwarves_error *own_tables_make(struct own_tables *own);
void own_tables_free(struct own_tables *own);

/* As BLOCK_TABLES and BLOCK_TYPES. */
struct dwarves_error *own_tables_write(const struct own_tables *own, const struct block_sink *sink);

/*
 * Append lines for the native calls that the kernel has and @tables do not describe. That takes the right to
 * see the kernel's addresses; without it there are none.
 */
struct dwarves_error *describe_new_calls(const struct call_tables *tables, struct out *text);
