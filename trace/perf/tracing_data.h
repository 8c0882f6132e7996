/* The formats of tracepoints, as perf.data keeps them: the start of a trace-cmd file, version 6. */
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "perf/tracepoint.h"

/* A zeroed set is empty. */
struct tracepoint_set {
	VECTOR(struct tracepoint *) all;
	struct map by_id;
};

/* Add the formats in @data. Those of a big-endian machine are DWARVES_ERROR_UNSUPPORTED. */
struct dwarves_error *tracing_data_parse(struct span data, struct tracepoint_set *set);

void tracepoint_set_free(struct tracepoint_set *set);

/* Append the tracing data for @names, each "GROUP:EVENT", from the tracefs at @root. */
struct dwarves_error *tracing_data_build(const char *root, const char *const *names, size_t count,
					 struct out *data);
