/* Plans for the cache: see dwarves_locality.h. */
#pragma once

#include "dwarves_locality.h"
#include "reorganize/plan.h"

/* NULL if @opts are sound for @type, and otherwise the error that tells what is wrong with them. */
struct dwarves_error *locality_check(const struct dwarves_type *type,
				     const struct dwarves_locality_opts *opts);

/* @is_alignable tells of each data member whether its text can take an alignment; NULL if that of all can. */
struct dwarves_error *reorganize_for_cache(const struct dwarves_type *type,
					   const struct dwarves_locality_opts *given,
					   const bool *is_alignable, struct dwarves_plan **out);
