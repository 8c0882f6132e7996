/*
 * Following a plan with BPF, in the running kernel or in programs. Start with a zeroed recorder, take the
 * steps in their order, stop at the first error, and always end with recorder_close().
 */
#pragma once

#include "bpf/probes.h"
#include "methods/record/filter.h"
#include "methods/record/sites.h"

struct recorder {
	struct probe_plan *plan;
	struct sites sites;
	struct record_settings settings;
	struct state_layout layout;
	struct bpf_tracer *tracer;
	struct log_writer log;
	struct call_filter filter;

	size_t traced;	 /* methods: those that have a site, and once attached, those that have a probe */
	unsigned ways;	 /* enum probe_method: how the probes were attached */
	uint64_t missed; /* by recorder_finish(): hits for which nothing could be recorded */
	uint64_t missed_before; /* while the probes were being attached */
	uint64_t pending_loss;	/* records that were lost since the one of last_time */
	uint64_t last_time;
};

/* Needs no privilege. @kallsyms is for a kernel. The plan gets remarks on what cannot be seen. */
struct dwarves_error *recorder_prepare(struct recorder *recorder, struct probe_plan *plan,
				       const struct kallsyms *kallsyms,
				       const struct call_filter_opts *filter);

/* description.c: the lines that the log starts with. */
void recorder_describe(const struct recorder *recorder, struct out *out);

/* Of @attaching, only the progress counts. Nothing is recorded yet. */
struct dwarves_error *recorder_attach(struct recorder *recorder, struct bpf_load_opts loading,
				      struct bpf_probes_opts attaching);

/* Write the description to the empty file @descriptor, and start to record. */
struct dwarves_error *recorder_start(struct recorder *recorder, int descriptor);

/* Move what waits in the ring to the log. If that is full, `log.failure` tells, and records are only counted.
 */
void recorder_drain(struct recorder *recorder);

/* Stop recording, and end the log with its counts and @reason. The probes stay, silent. */
struct dwarves_error *recorder_finish(struct recorder *recorder, const char *reason);

/* Remove the probes, which can take a while. The error names what could not be removed. */
struct dwarves_error *recorder_close(struct recorder *recorder);
