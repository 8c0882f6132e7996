/* From the events that a user names to an open session; or to an error that says how to lift a refusal. */
#pragma once

#include "perf/session.h"

enum chain_method {
	CHAINS_NONE,
	CHAINS_BY_FRAME_POINTER,
	CHAINS_BY_STACK_COPY, /* the kernel's part still comes as a chain */
};

enum side_band {
	SIDE_BAND_TASKS = 1 << 0, /* forks, names and exits */
	SIDE_BAND_MAPPINGS = 1 << 1,
};

struct sampling_request {
	/*
	 * Such as "cpu-clock:u", "r1cd:pp", "cpu/mem-loads,ldlat=50/pp", "sched:sched_switch" or "probe:*".
	 * With none: precise memory events if the machine has them, and otherwise the timer.
	 */
	const char *const *events;
	size_t event_count;
	bool wants_no_samples;	    /* only the side band */
	uint64_t frequency, period; /* at most one; tracepoints and faults take every event without either */
	enum chain_method chains;
	uint32_t stack_size; /* of a copy; 0 for 8 KiB */
	unsigned side_band;  /* enum side_band */
	bool is_urgent;	     /* wake the reader for each record */
	struct session_target target;
};

struct sampling {
	struct session *session;
	struct out tracing_data;
	bool includes_kernel;
	/* Why less is sampled than was asked for or than the machine offers. Either may be NULL. */
	struct dwarves_error *why_no_kernel, *why_no_memory_events;
	uint64_t lowered_frequency; /* to the kernel's limit; or 0 */
};

/* Close it even if this fails. The events are not enabled yet. */
struct dwarves_error *sampling_open(const struct sampling_request *request, struct sampling *out);
void sampling_close(struct sampling *sampling);

/* Enable the events, and tell @sink what the kernel will not: the tasks and mappings that exist already. */
struct dwarves_error *sampling_start(const struct sampling *sampling, const struct session_target *target,
				     perf_record_sink *sink, void *context);
