/* A line on the terminal that tells how far a long load has come, and leaves no trace. */
#pragma once

#include <stdbool.h>

struct progress {
	double next_time;
	bool is_shown;
	const char *activity; /* NULL for reading debug info */
};

/* Whether @descriptor is a terminal that understands escapes. */
bool is_capable_terminal(int descriptor);

/* False if standard error is no terminal that can take it. */
bool progress_start(struct progress *progress);
void progress_show(struct progress *progress, double done);
void progress_end(struct progress *progress);
