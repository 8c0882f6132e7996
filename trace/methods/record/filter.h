/*
 * Between the ring and the log: the records that must wait for a later one.
 *
 * With a filter, an entry waits for its exit, since a call is kept or left out as a whole. In a program, a
 * provisional exit waits for its thread's next record.
 */
#pragma once

#include "methods/record/condition.h"
#include "methods/record/log.h"

struct call_filter_opts {
	bool changes_only; /* keep a call only if a member differs between its entry and its exit */
	/* Keep a call only if all of these hold at its entry, or all at its exit. */
	const struct condition *conditions;
	size_t condition_count;
};

/* Start with the first three set, and the rest zeroed. */
struct call_filter {
	struct call_filter_opts opts;
	const struct state_layout *layout;
	struct log_writer *log;

	uint64_t left_out;     /* records */
	uint64_t ends_by_jump; /* calls in the log that end without a result */
	uint64_t bad_pointers; /* records in the log without a state, but for NULL */
	bool lacks_memory;

	/* The rest is private. */
	struct map thread_index;
	VECTOR(struct thread *) threads;
	struct map objects; /* from a process and an address, whether its present life is in the log */
	bool *bounds_life;  /* of each method: it is a constructor or a destructor */
};

static inline bool call_filter_is_on(const struct call_filter_opts *opts)
{
	return opts->changes_only || opts->condition_count;
}

void call_filter_add(struct call_filter *filter, const struct call_record *record);

/* Pass on what still waits, and free everything. The counts stay. */
void call_filter_finish(struct call_filter *filter);
