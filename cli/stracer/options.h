#pragma once

#include "syscall/live/event_tracer.h"

struct options {
	bool records;	    /* `stracer record` */
	const char *input;  /* a file to print, or NULL to trace */
	const char *output; /* NULL for the default */
	char **command;	    /* NULL if there is none */

	struct trace_filter filter;
	VECTOR(struct event_request) events;
	struct chain_opts chain; /* for system calls, and for events that do not have their own */
	const char *cgroup;
	bool is_system_wide, follows_children;
	size_t ring_size;
	unsigned buffer_limit;

	bool shows_lines, shows_summary;
	bool is_json, has_absolute_times, shows_zeros, uses_print_formats;
	uint64_t most_lines; /* 0 for no limit */
};

void options_parse(struct options *options, int argc, char **argv);
void options_free(struct options *options);
