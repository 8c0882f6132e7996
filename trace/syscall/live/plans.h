/* Telling the BPF program what to copy for each call. */
#pragma once

#include "syscall/selection.h"

struct plan_opts {
	const struct call_selection *selection;
	uint16_t buffer_limit; /* at most ITEM_LIMIT */
	bool omits_arguments;
};

/* Fill in the plans, variants and steps of @settings, which start as zeros. */
struct dwarves_error *plans_make(const struct call_tables *tables, const struct plan_opts *opts,
				 struct tracer_settings *settings);
