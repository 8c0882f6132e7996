/* The sizes that the holders of a struct get when a plan is followed. */
#pragma once

#include "query/holders.h"
#include "reorganize/plan.h"

/* See dwarves_plan_holder_size(). False without memory. */
bool plan_holder_size(struct plan *plan, const struct dwarves_type *holder, uint64_t *size);

/* Let @plan also turn the struct that @subject is or names into @result. False without memory. */
bool plan_adopt(struct plan *plan, const struct dwarves_type *subject, const struct dwarves_type *result);

/* The struct @type, in its present order, with what @plan makes of its members. NULL without memory. */
const struct dwarves_type *plan_follow_members(struct plan *plan, const struct dwarves_type *type);

/* Set new_size in each of index->holders, which were found for the struct of @plan. False without memory. */
bool holders_resize(struct dwarves_holder_index *index, struct plan *plan);
