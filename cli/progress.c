#include "progress.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/process.h"

#define SECONDS_BEFORE_FIRST 0.5
#define SECONDS_BETWEEN 0.1
#define CLEAR_LINE "\r\033[K"

static double now(void)
{
	return (double)monotonic_ns() / 1e9;
}

bool is_capable_terminal(int descriptor)
{
	const char *terminal = getenv("TERM");

	return isatty(descriptor) && terminal && strcmp(terminal, "dumb") != 0;
}

bool progress_start(struct progress *progress)
{
	*progress = (struct progress){ now() + SECONDS_BEFORE_FIRST };
	return is_capable_terminal(STDERR_FILENO);
}

void progress_show(struct progress *progress, double done)
{
	if (now() < progress->next_time)
		return;
	*progress = (struct progress){ now() + SECONDS_BETWEEN, true, progress->activity };
	fprintf(stderr, CLEAR_LINE "%s: %s: %.0f%%", program_invocation_short_name,
		progress->activity ?: "reading debug info", 100 * done);
}

void progress_end(struct progress *progress)
{
	if (progress->is_shown)
		fputs(CLEAR_LINE, stderr);
}
