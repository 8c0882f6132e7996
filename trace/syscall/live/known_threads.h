/*
 * The name, process and user of the threads that events come from. Those that have long been silent are
 * forgotten, so that a trace of millions of short threads stays small. /proc tells of one that returns.
 */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "syscall/records.h"

struct thread_generation {
	struct map by_tid;
	struct arena arena;
};

/* Start with a zeroed one. */
struct known_threads {
	struct thread_generation young, old;
};

/* The thread, which lasts until known_threads_age(). NULL when out of memory. */
struct thread_record *known_thread(struct known_threads *threads, int32_t pid, int32_t tid);

/* Call it every so often. */
void known_threads_age(struct known_threads *threads);

void known_threads_free(struct known_threads *threads);
