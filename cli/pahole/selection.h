/* Choosing the types to report on. */
#pragma once

#include "lookup.h"
#include "pahole/options.h"

/* The types that @selection picks, in the order to show them. Complains of names that are missing. */
type_vector selection_apply(const struct selection *selection, const struct dwarves_model *model);

/* Whether @type is one for a listing: a struct, class or union, under its own name or that of a typedef. */
bool selection_lists(const struct selection *selection, const struct dwarves_type *type);

/* Whether no name and no filter was given. */
bool selection_takes_all(const struct selection *selection);

bool selection_needs_positions(const struct selection *selection);
void selection_free(struct selection *selection);
