/* What BPF programs and their loader both see. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The start of every record. */
struct ring_header {
	uint32_t lost; /* the ring's own: how many records had been lost before this one, modulo 2^32 */
	uint32_t kind; /* the program's own */
};

/* The rest is private to trace/bpf. */

/* A pid namespace, as stat() of /proc/PID/ns/pid identifies it. Zero for the initial one. */
struct pid_space {
	uint64_t device, inode;
};

/* The one global variable of program.bpf.h. The loader maps it into its own memory. */
struct tracer_state {
	uint64_t lost_records, lost_returns, lost_tasks;
	uint64_t wake_size;
	struct pid_space own_space, target_space;
	uint32_t own_pid, target_pid; /* each in its own namespace */
	uint32_t follows_children, awaits_exec, is_stopped;
	uint32_t ip_offset, sp_offset; /* in struct pt_regs */
	uint32_t breakpoint_size;     /* how far past its instruction a kprobe sees the instruction pointer */
	uint32_t return_address_size; /* what a return pops off the stack */
	uint32_t probes_are_silent;
};

/*
 * The sites of a shared event have one cookie between them, the event's number, so they are told apart by
 * address. For a kprobe that is the whole address. For a uprobe it is the part that does not depend on where
 * the file is mapped: sites that agree in it go to different events.
 */
#define SHARED_PAGE_MASK 0xfff
#define SHARED_KERNEL_EVENT 0

struct shared_key {
	uint64_t event, address;
};

struct shared_site {
	uint64_t cookie;
	uint32_t on_hit, on_return;
};
