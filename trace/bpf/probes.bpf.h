/*
 * One handler for kprobes and uprobes, however they are attached:
 *
 *	static __noinline int on_probe(void *registers, uint64_t cookie, bool is_return) { ... }
 *	PROBE_PROGRAMS(on_probe)
 *
 * The handler's result is not used. Uprobes can be preempted, and a kprobe can interrupt another's handler,
 * so a buffer for each CPU may be in use when the handler starts.
 */
#pragma once

#include "bpf/program.bpf.h"

/* The register at an @offset that bpf_register_offset() gave. */
static __always_inline uint64_t probe_register(void *registers, uint32_t offset)
{
	uint64_t value;

	bpf_probe_read_kernel(&value, sizeof(value), (char *)registers + (offset & 0x1f8));
	return value;
}

/* The stack pointer at a function's entry, which its entry and its return agree on. */
static __always_inline uint64_t probe_frame(void *registers, bool is_return)
{
	uint64_t popped = is_return ? tracer_state.return_address_size : 0;

	return probe_register(registers, tracer_state.sp_offset) - popped;
}

/* The rest is private. */

extern bool bpf_session_is_return(void) __ksym __weak;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 16);
	__type(key, struct shared_key);
	__type(value, struct shared_site);
} shared_sites SEC(".maps");

/*
 * Before Linux 6.6, the return of a shared uprobe cannot ask which function it is of, so the entry leaves
 * word. Tail calls share a frame, and return in the reverse order. What a longjmp() abandons lies below the
 * later calls, and does no harm.
 */
#define TAIL_CALLS 16

struct pending_key {
	uint64_t task, frame;
};

struct pending_returns {
	uint32_t top, count;
	uint64_t cookies[TAIL_CALLS];
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1);
	__type(key, struct pending_key);
	__type(value, struct pending_returns);
} pending_returns SEC(".maps");

static const struct pending_returns no_pending_returns;

static __always_inline void pending_push(void *registers, uint64_t cookie)
{
	struct pending_key key = { .task = bpf_get_current_task(), .frame = probe_frame(registers, false) };
	struct pending_returns *pending = bpf_map_lookup_elem(&pending_returns, &key);

	if (!pending) {
		bpf_map_update_elem(&pending_returns, &key, &no_pending_returns, BPF_NOEXIST);
		pending = bpf_map_lookup_elem(&pending_returns, &key);
	}
	if (!pending)
		return;
	pending->cookies[++pending->top % TAIL_CALLS] = cookie;
	if (pending->count < TAIL_CALLS)
		pending->count++;
}

static __always_inline bool pending_pop(void *registers, uint64_t *cookie)
{
	struct pending_key key = { .task = bpf_get_current_task(), .frame = probe_frame(registers, true) };
	struct pending_returns *pending = bpf_map_lookup_elem(&pending_returns, &key);

	if (!pending || !pending->count) {
		if (is_followed())
			__sync_fetch_and_add(&tracer_state.lost_returns, 1);
		return false;
	}
	*cookie = pending->cookies[pending->top-- % TAIL_CALLS];
	if (!--pending->count)
		bpf_map_delete_elem(&pending_returns, &key);
	return true;
}

static __always_inline struct shared_site *shared_site_at(uint64_t event, uint64_t address)
{
	struct shared_key key = { .event = event, .address = address };

	return bpf_map_lookup_elem(&shared_sites, &key);
}

static __always_inline bool shared_hit_cookie(void *registers, uint64_t *cookie)
{
	uint64_t event = bpf_get_attach_cookie(registers);
	uint64_t address = probe_register(registers, tracer_state.ip_offset);
	struct shared_site *site;

	if (event == SHARED_KERNEL_EVENT) {
		/* The kernel moves a probe at a function's start past its endbr64. */
		site = shared_site_at(event, address - tracer_state.breakpoint_size)
			       ?: shared_site_at(event, bpf_get_func_ip(registers));
	} else {
		site = shared_site_at(event, address & SHARED_PAGE_MASK);
		if (site && site->on_return)
			pending_push(registers, site->cookie);
	}
	if (!site)
		return false;
	*cookie = site->cookie;
	return site->on_hit;
}

static __always_inline bool shared_return_cookie(void *registers, uint64_t *cookie)
{
	if (bpf_get_attach_cookie(registers) != SHARED_KERNEL_EVENT)
		return pending_pop(registers, cookie);

	struct shared_site *site = shared_site_at(SHARED_KERNEL_EVENT, bpf_get_func_ip(registers));

	if (site)
		*cookie = site->cookie;
	return site;
}

/* To the verifier, the bool from a function of the kernel may be any number. */
static __always_inline bool session_is_return(void)
{
	uint32_t is_return = bpf_session_is_return();

	OPAQUE(is_return);
	return is_return & 1;
}

/* Each returns 0: a session then probes the return too, and a perf event writes no sample. */
#define PROBE_PROGRAM(name, handler, has_cookie, is_return)                                                  \
	SEC("kprobe") int name(void *registers)                                                              \
	{                                                                                                    \
		uint64_t cookie = bpf_get_attach_cookie(registers);                                          \
                                                                                                             \
		if ((has_cookie) && !tracer_state.probes_are_silent)                                         \
			handler(registers, cookie, is_return);                                               \
		return 0;                                                                                    \
	}

#define PROBE_PROGRAMS(handler)                                                                              \
	PROBE_PROGRAM(probe_hit, handler, true, false)                                                       \
	PROBE_PROGRAM(probe_return, handler, true, true)                                                     \
	PROBE_PROGRAM(probe_session, handler, true, session_is_return())                                     \
	PROBE_PROGRAM(probe_shared_hit, handler, shared_hit_cookie(registers, &cookie), false)               \
	PROBE_PROGRAM(probe_shared_return, handler, shared_return_cookie(registers, &cookie), true)
