/* The sizes that the holders of a struct get when a plan is followed. */
#pragma once

#include "query/holders.h"
#include "reorganize/plan.h"

/* See dwarves_plan_holder_size(). False without memory. */
bool plan_holder_size(struct plan *plan, const struct dwarves_type *holder, uint64_t *size);

/* Set new_size in each of index->holders, which were found for the struct of @plan. False without memory. */
bool holders_resize(struct dwarves_holder_index *index, struct plan *plan);
