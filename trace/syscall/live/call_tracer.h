/*
 * The BPF program that records system calls, and the reading of its rings.
 *
 *	call_tracer_open(&opts, &tracer);	loaded and attached, but silent
 *	call_tracer_start(tracer, &sink);
 *	call_tracer_drain(tracer, &sink);	whenever its descriptor is readable, and every so often
 *	call_tracer_stop(tracer, &sink);
 */
#pragma once

#include <sys/types.h>

#include "syscall/decoder.h"
#include "syscall/live/kernel_types.h"

enum {
	SMALLEST_RING = 32 << 10,
	LARGEST_RING = 256 << 20,
};

/* Whom and what to trace. */
struct live_target {
	/* Without processes and threads, everybody. Its hidden processes should include ourselves. */
	const struct trace_filter *filter;
	pid_t held_pid;	     /* of a command that has yet to call execve(), or 0 */
	bool is_held_target; /* it is in the filter's processes, and not only there to pass the time */
	int cgroup;	     /* an open directory, or -1 */
	bool follows_children;
	size_t ring_size; /* for each CPU: a power of two between the limits above, or 0 for a default */
};

struct call_tracer_opts {
	const struct live_target *target;
	const struct call_tables *tables;
	const struct kernel_types *kernel_types; /* only for opening */
	const struct call_selection *selection;
	uint16_t buffer_limit;
	bool omits_arguments;
};

struct call_tracer;

/* What @opts points to must outlive the tracer. */
struct dwarves_error *call_tracer_open(const struct call_tracer_opts *opts, struct call_tracer **out);

/* Accepts NULL. */
void call_tracer_close(struct call_tracer *tracer);

/* Readable when some ring has filled by a quarter. */
int call_tracer_descriptor(const struct call_tracer *tracer);

/* @sink is told of the calls in which the target's threads are blocked already. */
struct dwarves_error *call_tracer_start(struct call_tracer *tracer, const struct block_sink *sink);

/* Give @sink the records that wait. */
struct dwarves_error *call_tracer_drain(struct call_tracer *tracer, const struct block_sink *sink);

/* Stop recording, and give @sink all that is left. */
struct dwarves_error *call_tracer_stop(struct call_tracer *tracer, const struct block_sink *sink);

/* So far. */
struct trace_losses call_tracer_losses(const struct call_tracer *tracer);

/* The inode of our PID namespace, or 0 for the outermost. */
uint32_t own_pid_namespace(void);

/* ---- glimpses.c ---- */

/* Append a thread_record and an entry for each thread of the target that /proc shows to be in a call. */
struct dwarves_error *glimpse_calls(const struct call_tracer_opts *opts, struct out *records);

/* False if /proc is not mounted, or is that of another PID namespace, whose ids are not ours. */
bool is_proc_ours(void);

/* The name, process and user of a running thread. False if it is gone, or if /proc is not ours. */
bool read_thread(uint32_t tid, struct thread_record *record);
