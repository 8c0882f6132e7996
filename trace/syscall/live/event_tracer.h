/*
 * Tracepoints and probes, through perf_event_open(). Their fields and call chains become text at once, while
 * the formats, the kernel's symbols and the programs are at hand, so that a recorded file needs none of them.
 */
#pragma once

#include "syscall/live/call_tracer.h"

struct chain_opts {
	unsigned depth;	     /* 0 for no call chain */
	uint32_t stack_size; /* bytes of the program's stack to copy and unwind; 0 to follow frame pointers */
};

struct event_request {
	char *pattern;	    /* a glob for "group:name" */
	const char *filter; /* in the kernel's syntax, or NULL */
	struct chain_opts chain;
};

struct event_tracer_opts {
	const struct live_target *target;
	const struct event_request *requests;
	size_t request_count;
	/* Call chains for these system calls. Open this tracer second, so that each follows its entry. */
	const struct call_selection *calls;
	struct chain_opts call_chain;
	bool renders_formats;
};

struct event_tracer;

/* What @opts points to must outlive the tracer. */
struct dwarves_error *event_tracer_open(const struct event_tracer_opts *opts, struct event_tracer **out);

/* Accepts NULL. */
void event_tracer_close(struct event_tracer *tracer);

int event_tracer_descriptor(const struct event_tracer *tracer);
struct dwarves_error *event_tracer_start(struct event_tracer *tracer);

/*
 * Give @sink the events that are ready. *@time is the time just before this call, and becomes that before
 * which all have been given.
 */
struct dwarves_error *event_tracer_drain(struct event_tracer *tracer, const struct block_sink *sink,
					 uint64_t *time);

/* Stop recording, and give @sink all that is left. */
struct dwarves_error *event_tracer_stop(struct event_tracer *tracer, const struct block_sink *sink);

/* So far. */
uint64_t event_tracer_losses(const struct event_tracer *tracer);
