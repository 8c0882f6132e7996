/*
 * Why the kernel refuses to trace, and what cures it. Each message names the missing capability, mount,
 * lockdown or setting, its present value, and a command. Try first and ask here after a failure: the kernel
 * is the judge, and these rules only explain.
 */
#pragma once

#include <limits.h>

#include "base/error.h"

enum tracing_need {
	NEED_BPF = 1 << 0,		/* load a tracing program */
	NEED_KPROBES = 1 << 1,		/* by any interface */
	NEED_UPROBES = 1 << 2,		/* by any interface */
	NEED_TRACEFS = 1 << 3,		/* read the formats and numbers of events */
	NEED_TRACEFS_WRITE = 1 << 4,	/* add and delete probes */
	NEED_PERF_USER = 1 << 5,	/* perf_event_open() for the user code of our own processes */
	NEED_PERF_KERNEL = 1 << 6,	/* ... and for their kernel code */
	NEED_PERF_SYSTEM = 1 << 7,	/* ... and for whole CPUs */
	NEED_PERF_PROBES = 1 << 8,	/* perf_event_open() that makes a kprobe or uprobe */
	NEED_KERNEL_ADDRESSES = 1 << 9, /* in /proc/kallsyms */
	NEED_KERNEL_BTF = 1 << 10,
	NEED_OTHERS_PROCESS = 1 << 11, /* sample or inspect a process of another user */
};

/*
 * The error for an operation that takes @needs and failed with the errno value @number: "WHAT: the obstacle;
 * the cure", or "WHAT: the system's text" if none is known. Its code is DWARVES_ERROR_SYSTEM.
 */
struct dwarves_error *permission_error(unsigned needs, int number, const char *what, ...) PRINTF_LIKE(3, 4)
	__attribute__((returns_nonnull));

/* The first obstacle to @needs that can be seen without trying, or NULL. */
struct dwarves_error *permission_check(unsigned needs);

/*
 * Store where tracefs is mounted, such as "/sys/kernel/tracing", if we may read it, and with @to_write also
 * change it. Otherwise the error says why not. Nothing is ever mounted.
 */
struct dwarves_error *permission_find_tracefs(bool to_write, char path[PATH_MAX]);
