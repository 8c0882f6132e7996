/* What tracepoint.c and tracepoint_render.c share. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "perf/tracepoint.h"

struct parsed_tracepoint {
	struct tracepoint public; /* first, so that either pointer gives the other */
	struct arena arena;
	VECTOR(struct tracepoint_field) fields;
	struct span format;
	struct tracepoint_renderer *renderer; /* made on first use */
};

/* Accepts NULL. */
void tracepoint_renderer_free(struct tracepoint_renderer *renderer);
