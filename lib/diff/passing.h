/* Whether a value travels between functions as it did. The types are definitions, with their layouts. */
#pragma once

#include "arch/passing.h"
#include "model/type.h"

/* How a parameter or a result of @type travels, with the machine's usual calling convention. */
struct passing passing_of(const struct dwarves_type *type, bool is_result);

enum passing_change {
	PASSING_SAME,
	PASSING_CHANGED,
	PASSING_CANNOT_TELL, /* for one side, we do not know the rules or the whole type */
};

/* It compares kinds and numbers of registers. Whether the bytes in them still mean the same is not asked. */
enum passing_change passing_compare(const struct dwarves_type *old, const struct dwarves_type *new,
				    bool is_result);

/* Such as "in floating-point registers", to follow "is passed" or "is returned". */
const char *passing_describe(const struct dwarves_type *type, bool is_result);
