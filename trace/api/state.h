/* What is behind a dwarves_profile. */
#pragma once

#include "base/arena.h"
#include "dwarves_trace.h"
#include "heat/heat.h"
#include "perf/tracing_data.h"
#include "process/chain.h"
#include "process/sampling.h"

struct dwarves_profile {
	unsigned kinds, parts;
	struct arena arena;
	struct search_paths paths;
	struct profile *file;	  /* NULL if it is live */
	struct sampling sampling; /* otherwise empty */
	struct system *system;	  /* the file's, or its own */
	const struct perf_header *header;
	unsigned machine;
	bool is_stopping, is_stopped;

	struct dwarves_profile_info info;
	VECTOR(struct dwarves_event *) events;
	VECTOR(const char *) remarks;
	struct map remarked_binaries; /* by index */
	size_t heat_remark_count;
	struct heat *heat;
	struct map resolved_sites;
	struct tracepoint_set tracepoints;
	bool were_formats_read;

	/* The last record, and what it leads to. */
	struct dwarves_record record;
	struct arena record_arena;
	struct chain chain;
};

struct dwarves_error *profile_add_remark(struct dwarves_profile *profile, const char *format, ...)
	PRINTF_LIKE(2, 3);

/* Fill in the part of profile->record that only samples have. */
struct dwarves_error *profile_describe_sample(struct dwarves_profile *profile,
					      const struct perf_sample *recorded);
