/* Choosing the types to report on. */
#pragma once

#include "lookup.h"
#include "pahole/options.h"

/* The types that @selection picks, in the order to show them. Complains of names that are missing. */
type_vector selection_apply(const struct selection *selection, const struct dwarves_model *model);
