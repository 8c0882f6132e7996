/* The insides of a session, which session_open.c and session.c share. */
#pragma once

#include "perf/events.h"
#include "perf/order.h"
#include "perf/session.h"

struct ring {
	int descriptor; /* of the event that it was mapped from */
	struct perf_event_mmap_page *page;
	size_t mapped_size;
};

typedef VECTOR(uint64_t) id_list;

struct session {
	struct perf_header header;
	struct event_table events;
	id_list *ids; /* for each event */
	VECTOR(int) descriptors;
	VECTOR(struct ring) rings;
	int poller;
	bool starts_at_exec, is_of_tasks;
	struct record_queue queue;
	struct perf_record record;
	uint8_t joined[LONGEST_RECORD]; /* a record that wraps around the end of its ring */
};
