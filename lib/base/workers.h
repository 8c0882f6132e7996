/* Running one function on several threads. */
#pragma once

#include "base/error.h"

/* The number of CPUs that this process may use. */
unsigned workers_available(void);

/*
 * Call @work(@context) on up to @count new threads, and wait for them. The calls share out the job among
 * themselves, so that any number of them gets it done. Their stacks hold a recursion over the deepest type.
 * Fails only if no thread can start.
 */
struct dwarves_error *workers_run(unsigned count, void *(*work)(void *), void *context);
