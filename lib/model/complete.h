/*
 * Completing types across units.
 *
 * A C++ compiler may describe a member's type by its name alone, trusting another unit to define it. Such a
 * holder is rebuilt around the definition, which also merges it with the copies that were whole already.
 */
#pragma once

#include "model/model.h"

/*
 * Set `completed` in each type that holds a declaration, and move its listing to the completed type.
 * Declarations must be bound to their definitions, and have to be bound again afterwards.
 */
bool model_complete(struct dwarves_model *model);

static inline struct dwarves_type *type_completed(const struct dwarves_type *type)
{
	return type->completed ? type->completed : (struct dwarves_type *)type;
}
