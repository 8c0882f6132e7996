/* pprobe --watch: print each hit of some events, and leave nothing behind. */
#pragma once

#include <argp.h>
#include <sys/types.h>

#include "probe/event.h"

/* Start with a zeroed one. */
struct watch_options {
	/* These two are the parent parser's to fill. */
	bool is_json;
	char **command; /* ends with NULL; NULL for none */

	const char *first_option; /* of those below that was given, such as "pid"; NULL if none was */
	const char *output;
	pid_t pid;
	bool is_system_wide, skips_children, wants_children, is_prettified, is_hex;
	uint64_t most_hits, most_frames, stack_size, string_size, buffer_size;
};

/* Its input is a struct watch_options. */
extern const struct argp watch_argp;

/* Returns the exit status of the command, or 0 without one. Problems go to complain(). */
int watch_run(const struct probe_events *events, const struct watch_options *options);
