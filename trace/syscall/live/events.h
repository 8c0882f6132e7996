/* What event_tracer.c, which opens events, shares with event_records.c, which describes their samples. */
#pragma once

#include "perf/session.h"
#include "perf/tracepoint.h"
#include "process/chain.h"
#include "syscall/live/event_tracer.h"
#include "syscall/live/known_threads.h"

struct open_event {
	struct tracepoint *tracepoint;
	const char *name; /* "group:name" */
	const char *filter;
	struct chain_opts chain;
	bool is_for_calls;
};

struct event_tracer {
	struct event_tracer_opts opts;
	struct arena arena;
	VECTOR(struct open_event) events;
	struct session *session;
	uint64_t last_drain, lost;

	struct system *system;
	bool has_chains, is_in_namespace;
	bool has_kernel;
	struct known_threads threads;
	struct chain chain;
	struct out records;
};

/* Add to the tracer's records what they need of @record, and follow what it says of tasks. */
struct dwarves_error *event_records_add(struct event_tracer *tracer, const struct perf_record *record);
