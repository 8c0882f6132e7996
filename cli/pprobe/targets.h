/* Finding and opening the files that the command line means. */
#pragma once

#include "pprobe/options.h"
#include "probe/target.h"

struct open_target {
	struct target_name name;
	struct probe_target *target; /* NULL if it could not be opened */
};

/* Start with the options, and the rest zeroed. */
struct targets {
	const struct options *options;
	VECTOR(struct open_target) opened;
	struct arena arena; /* for paths, and whatever else must last to the end */
};

/* Each target is opened once. Exits if that fails. */
struct probe_target *targets_require(struct targets *targets, struct target_name name);
/* Likewise, but gives NULL, and says nothing. */
struct probe_target *targets_try(struct targets *targets, struct target_name name);

void targets_close(struct targets *targets);

/* Take over @error, which may be NULL, and complain of it. Returns whether it was NULL. */
bool succeeded(struct dwarves_error *error);

/* If a parser has given an @error, report it and exit with the status for a wrong command line. */
void require_syntax(struct dwarves_error *error);
