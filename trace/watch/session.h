/* Loading watch.bpf.c with the tables of a plan, and attaching it. Hits are then read with bpf/ring.h. */
#pragma once

#include "watch/plan.h"

/*
 * A @load.ring_size of 0, or one too small for two records, is chosen by us. *@out is the caller's to close,
 * after a failure too. What became of each place is then in the plan's `probes`.
 */
struct dwarves_error *watch_start(struct watch_plan *plan, struct bpf_load_opts load,
				  struct bpf_probes_opts probes, struct bpf_tracer **out);
