/* From the options to whom the kernel is told to trace. These exit if there is no such target. */
#pragma once

#include "options.h"
#include "process/run.h"

struct target {
	struct live_target live;
	struct trace_filter filter;
};

/* Check what can be checked before a command is started. */
void target_find(struct target *target, const struct options *options);

/* Fork the command, if there is one, and keep it waiting. */
void target_hold_command(struct target *target, const struct options *options, struct run *run);

/* In a trace of everybody, leave out those who display what is written to @descriptor. */
void target_hide_viewers(struct target *target, int descriptor);

/* Whether all processes and threads that were named have ended. */
bool target_has_ended(const struct target *target);

void target_free(struct target *target);
