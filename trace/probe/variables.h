/* The variables at a point, and whether each can be fetched. */
#pragma once

#include "probe/spec.h"
#include "probe/target.h"

enum availability {
	AVAILABLE,
	AVAILABLE_TO_BPF,
	UNAVAILABLE,
};

struct listed_variable {
	const char *name, *type;
	enum availability availability;
	const char *reason; /* why tracefs cannot fetch it, or NULL */
	bool is_global;
	const struct dwarves_range
		*ranges; /* in which it has a location, from the start of the site's holder */
	size_t range_count;
};

struct site_variables {
	const char *holder;
	uint64_t offset;
	const struct listed_variable *variables;
	size_t count;
};

struct variable_listing {
	VECTOR(struct site_variables) sites;
	size_t unprobeable; /* stops that are not among the sites */
};

struct variable_opts {
	bool skips_inlined, with_globals;
};

/* Free the sites of @listing, which starts zeroed, afterwards. The rest belongs to the target. */
struct dwarves_error *probe_list_variables(struct probe_target *target, const struct point_spec *point,
					   const struct variable_opts *opts,
					   struct variable_listing *listing);
