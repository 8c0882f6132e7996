/* What only the order of the samples tells: when each thread ran, and how often a cacheline changed hands. */
#pragma once

#include "advice/store.h"
#include "process/profile.h"

/* Times are in nanoseconds. */
struct interval {
	uint64_t start, end;
};

struct thread {
	uint32_t pid, tid;
	const char *name;
	VECTOR(struct interval) runs; /* in order; there is at least one */
};

struct line_history {
	uint64_t time; /* these three are of the last sample */
	uint32_t tid;
	int32_t cpu;
	uint32_t handoffs; /* how often a sample soon followed one of another thread, on another CPU */
	bool has_several_threads;
	bool is_on_heap; /* not in a global, on the first thread's stack, or in a shared mapping */
};

/* Start with its store and line size. */
struct activity {
	struct store *store;
	uint64_t line_size;
	struct map threads; /* by tid */
	struct map lines;
	uint32_t first_pid;
	bool has_times, has_several_processes;
};

void activity_add_sample(struct activity *activity, const struct sample *sample);

/* Returns the history of the cacheline, or NULL on failure. */
const struct line_history *activity_add_access(struct activity *activity, const struct sample *sample,
					       struct memory_identity location);

void activity_free(struct activity *activity);

/* These give NULL if there was no such sample. */
const struct thread *activity_thread(const struct activity *activity, uint32_t tid);
const struct line_history *activity_line(const struct activity *activity, uint64_t memory, uint64_t offset);

/* Whether each had a sample before the other's last. */
bool threads_coexist(const struct thread *a, const struct thread *b);

/* Of the time in @window in which any of the threads ran, the share in which several did. */
double activity_overlap(struct activity *activity, const struct thread *const *threads, size_t count,
			struct interval window);
