/* What --watch prints: a line for each hit and for each loss, as text or as JSON. */
#pragma once

#include "base/out.h"
#include "bpf/tracer.h"
#include "watch.h"
#include "watch/names.h"

struct watch_report {
	const struct watch_options *options;
	struct watch_names *names;
	struct out out;
	uint64_t start_time; /* of CLOCK_MONOTONIC */
	uint64_t hits, unread_values;
};

/* Set the first three members before. */
void watch_report_start(struct watch_report *report);
struct dwarves_error *watch_report_hit(struct watch_report *report, const struct watch_hit *hit);
void watch_report_lost(struct watch_report *report, uint64_t count);
void watch_report_end(struct watch_report *report, const struct bpf_losses *losses);
