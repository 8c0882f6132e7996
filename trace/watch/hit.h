/* A record of watch.bpf.c, taken apart. */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "perf/registers.h"
#include "watch/plan.h"

struct watch_value {
	const char *name;
	const struct fetch_value *fetch;
	struct span bytes;	      /* of a string, without its NUL */
	const unsigned char *missing; /* NULL, or for each byte whether it is unknown */
	enum watch_status status;     /* why some bytes are */
	bool is_unread;		      /* all are */
	bool is_cut;		      /* a string goes on */
	uint64_t fault_address;
};

struct watch_hit {
	const struct probe_event *event;
	const struct probe_site *site;
	uint64_t time; /* of CLOCK_MONOTONIC, in nanoseconds */
	int32_t pid, tid;
	uint32_t cpu;
	char comm[WATCH_COMM_SIZE];
	const struct watch_value *values; /* one for each argument of the event */

	/* These are empty unless chains were asked for. */
	struct span kernel_frames; /* 64-bit addresses, the innermost first */
	struct registers user_registers;
	struct span user_stack; /* from the stack pointer up */
};

/* @hit points into @record and @arena. False when out of memory. */
bool watch_hit_decode(const struct watch_plan *plan, const struct watch_record *record, struct arena *arena,
		      struct watch_hit *hit);
