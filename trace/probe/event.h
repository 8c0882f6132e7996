/* What a request such as `tcp_sendmsg:5 sk->sk_sndbuf` comes to: events, their sites, and a value at each. */
#pragma once

#include "probe/fetch.h"

enum probe_target_kind {
	PROBE_KERNEL,
	PROBE_MODULE,
	PROBE_PROGRAM, /* or a shared library */
};

/* The file that is probed. */
struct probe_target_info {
	enum probe_target_kind kind;
	const char *path;	   /* of a program: absolute, and as this process must open it */
	const char *module;	   /* the name of a module, or NULL */
	unsigned machine;	   /* EM_X86_64 or EM_AARCH64 */
	struct dwarves_file *file; /* NULL for a kernel that has only raw BTF */
};

/* An instruction, as the kernel wants it named. */
struct probe_place {
	uint64_t address; /* of the link; 0 if only BTF is known */
	/* In the kernel or a module: a symbol that no other there shares, and the distance from it. */
	const char *symbol;
	uint64_t offset; /* in a program: from the start of the file */
};

struct probe_site {
	struct probe_place place;
	uint64_t semaphore; /* the file offset of an SDT marker's counter, or 0 */
	const char *holder; /* the symbol whose code this is, for people */
	uint64_t holder_offset;
	const struct fetch_value *values; /* one for each argument of the event */

	/*
	 * These two are set if a value uses FETCH_ENTRY_REGISTER. A second probe at `entry` must save the
	 * registers, under the thread and the stack pointer. `entry_stack` computes that pointer here.
	 */
	struct probe_place entry;
	struct fetch_program entry_stack;
};

struct probe_event {
	const char *group, *name;
	const char *point; /* for people: "tcp_sendmsg:5" */
	bool is_return;	   /* then each place is the entry of a function, and values are fetched on return */
	const char *const *argument_names; /* identifiers: "sk_sndbuf" */
	const char *const *argument_texts; /* as written, or the name if one was given: "sk->sk_sndbuf" */
	size_t argument_count;
	/*
	 * At least one. Two may share a place, where two inlined calls start at one instruction: each then
	 * is a hit. For BPF a site may have refused values, but each argument has a value at some site.
	 */
	const struct probe_site *sites;
	size_t site_count;
};

struct probe_events {
	const struct probe_target_info *target;
	const struct probe_event *items;
	size_t count;
};
