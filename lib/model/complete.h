/*
 * Replacing types with better ones, once all units are read. Whatever holds a replaced type by value is
 * rebuilt around the new one, and its listing moves along.
 */
#pragma once

#include "model/sameness.h"

/*
 * A C++ compiler may describe a member's type by its name alone, trusting another unit to define it. Replace
 * such declarations with their definitions, which also merges a holder with its copies that were whole
 * already. Declarations must be bound to their definitions, and have to be bound again afterwards.
 */
bool model_complete(struct dwarves_model *model, struct sameness *sameness);

/*
 * Where several compilers describe one type, replace their descriptions with the first in the input. A type
 * that only one of them has keeps its spelling. The listed types must be in order.
 */
bool model_merge_compilers(struct dwarves_model *model, struct sameness *sameness);

/* What @type was replaced with, or itself. */
static inline struct dwarves_type *type_completed(const struct dwarves_type *type)
{
	while (type->completed && type->completed != type)
		type = type->completed;
	return (struct dwarves_type *)type;
}
