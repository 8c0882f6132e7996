/*
 * The name, process and user of the threads that events come from. Those that have long been silent are
 * forgotten, so that a trace of millions of short threads stays small. /proc tells of one that returns.
 */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "syscall/decoder.h"

struct thread_generation {
	struct map by_tid;
	struct arena arena;
};

/* Start with a zeroed one. */
struct known_threads {
	struct thread_generation young, old;
};

/* The thread, which lasts until known_threads_age(). Its tid is 0 if nothing is known. NULL when out of
 * memory. */
struct thread_record *known_thread(struct known_threads *threads, int32_t pid, int32_t tid);

/* Ask /proc now, while they run, about the threads of @filter, or about all if it names none. */
struct dwarves_error *known_threads_read(struct known_threads *threads, const struct trace_filter *filter);

/* Call it every so often. */
void known_threads_age(struct known_threads *threads);

void known_threads_free(struct known_threads *threads);
