/* Trying some arguments at some stops: which become sites, and why the others do not. Private to resolving.
 */
#pragma once

#include "probe/object.h"
#include "probe/point.h"

/* Why a stop does not give all that was asked, from the mildest on. */
enum shortfall {
	SHORTFALL_NONE,
	SHORTFALL_FORBIDDEN, /* the kernel takes no probe there, or the code never runs */
	SHORTFALL_NO_SITE,
	SHORTFALL_NO_VALUE,
};

struct attempt {
	struct probe_site site;
	enum shortfall shortfall;
	const char *reason;
	size_t argument;   /* that has no value */
	const char *doubt; /* see struct stop */
	const char *types; /* for tracefs, whose events need the same at every site */
};

struct trial {
	struct probe_target *target;
	bool is_for_bpf;
	const struct argument_spec *arguments;
	size_t argument_count;
};

struct attempt trial_attempt(const struct trial *trial, const struct stop *stop);

/* The line of the subject nearest to @origin at which every stop gives every argument. False if there is
 * none. */
bool trial_nearest_line(const struct trial *trial, const struct subject *subject, uint64_t origin,
			bool skips_origin, uint64_t *line);
