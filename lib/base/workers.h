/* Running one function on several threads. */
#pragma once

#include <pthread.h>

#include "base/error.h"

/* The number of CPUs that this process may use. */
unsigned workers_available(void);

/*
 * Call @work(@context) on up to @count new threads, and wait for them. The calls share out the job among
 * themselves, so that any number of them gets it done. Their stacks hold a recursion over the deepest type.
 * Under a limit on memory, fewer start, so that most of it is left for the job. Fails only if none can start.
 */
struct dwarves_error *workers_run(unsigned count, void *(*work)(void *), void *context);

/* Threads that are started as work for them turns up. */
struct crew;

/*
 * Like workers_run(), but start one thread only. *@crew is set before that, and serves the threads to start
 * others, up to @most in all.
 */
struct dwarves_error *workers_run_crew(unsigned most, void *(*work)(void *), void *context,
				       struct crew **crew);

/* Start one more thread, if that is allowed and possible. */
void crew_grow(struct crew *crew);

/* One call that runs beside its caller. A zeroed errand is idle. */
struct errand {
	pthread_t thread;
	bool has_thread;
};

/* Start @work(@context) on an idle errand. With one CPU, or if no thread can start, it runs at once. */
void errand_start(struct errand *errand, void *(*work)(void *), void *context);

/* Wait until it is idle. */
void errand_wait(struct errand *errand);

/* Whether it is idle, without waiting. */
bool errand_is_idle(struct errand *errand);
