/*
 * What every BPF program of ours starts with. It needs no header of the kernel. IS_ARM64 is 1 or 0, by the
 * machine that we compile for. A kernel struct is declared with the members that are read, and KERNEL_TYPE:
 *
 *	struct task_struct { int tgid; } KERNEL_TYPE;
 */
#pragma once

#include "bpf/shared.h"

/* What libbpf's headers expect of <linux/types.h> and <linux/bpf.h>. */
typedef uint8_t __u8;
typedef uint16_t __u16, __be16;
typedef uint32_t __u32, __be32, __wsum;
typedef unsigned long long __u64;
typedef int16_t __s16;
typedef int32_t __s32;
typedef long long __s64;

enum {
	BPF_MAP_TYPE_HASH = 1,
	BPF_MAP_TYPE_ARRAY = 2,
	BPF_MAP_TYPE_PERCPU_HASH = 5,
	BPF_MAP_TYPE_PERCPU_ARRAY = 6,
	BPF_MAP_TYPE_STACK_TRACE = 7,
	BPF_MAP_TYPE_CGROUP_ARRAY = 8,
	BPF_MAP_TYPE_LRU_HASH = 9,
	BPF_MAP_TYPE_RINGBUF = 27,
	BPF_MAP_TYPE_TASK_STORAGE = 29,
};

enum {
	BPF_ANY = 0,
	BPF_NOEXIST = 1,
	BPF_F_NO_PREALLOC = 1,
	BPF_F_USER_STACK = 1 << 8,
	BPF_LOCAL_STORAGE_GET_F_CREATE = 1,
	BPF_RB_NO_WAKEUP = 1,
	BPF_RB_FORCE_WAKEUP = 2,
	BPF_RB_AVAIL_DATA = 0,
};

struct bpf_pidns_info {
	uint32_t pid, tgid;
};

#include <bpf/bpf_helpers.h>

#define KERNEL_TYPE __attribute__((preserve_access_index))

/* Defines `settings`, which bpf_tracer_set_settings() fills. */
#define SETTINGS(type) const volatile type settings SEC(".rodata.settings")

/* Keep clang from moving or dropping a bound on @value that the verifier has to see. */
#define OPAQUE(value) asm volatile("" : "+r"(value))

/* The kernel lends its helpers for reading memory only to programs that may be used under the GPL. */
char program_license[] SEC("license") = "Dual MIT/GPL";

volatile struct tracer_state tracer_state SEC(".data.tracer");

/* ---- The ring ---- */

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} ring SEC(".maps");

static __always_inline void ring_count_lost(void)
{
	__sync_fetch_and_add(&tracer_state.lost_records, 1);
}

static __always_inline uint64_t ring_wake_flags(void)
{
	uint64_t wake_size = tracer_state.wake_size;

	if (!wake_size)
		return 0;
	return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) >= wake_size ? BPF_RB_FORCE_WAKEUP
									: BPF_RB_NO_WAKEUP;
}

/* Copy a @record that starts with a struct ring_header. False if it was lost, which is counted. */
static __always_inline bool ring_write(void *record, uint64_t size)
{
	((struct ring_header *)record)->lost = tracer_state.lost_records;
	if (bpf_ringbuf_output(&ring, record, size, ring_wake_flags()) == 0)
		return true;
	ring_count_lost();
	return false;
}

/* Or fill one in place; @size is a constant. NULL if it was lost, which is counted. */
static __always_inline void *ring_reserve(uint64_t size)
{
	uint32_t lost = tracer_state.lost_records;
	struct ring_header *header = bpf_ringbuf_reserve(&ring, size, 0);

	if (header)
		header->lost = lost;
	else
		ring_count_lost();
	return header;
}

static __always_inline void ring_submit(void *record)
{
	bpf_ringbuf_submit(record, ring_wake_flags());
}

/* ---- Whom to trace ---- */

/* The current process and thread in the upper and lower half, or 0 if it is of another namespace. */
static __always_inline uint64_t ids_in(const volatile struct pid_space *space)
{
	struct bpf_pidns_info ids;

	if (!space->inode)
		return bpf_get_current_pid_tgid();
	if (bpf_get_ns_current_pid_tgid(space->device, space->inode, &ids, sizeof(ids)))
		return 0;
	return (uint64_t)ids.tgid << 32 | ids.pid;
}

/* Like bpf_get_current_pid_tgid(), but as the tracer sees them, if the task is in the tracer's namespace. */
static __always_inline uint64_t current_ids(void)
{
	return ids_in(&tracer_state.own_space) ?: bpf_get_current_pid_tgid();
}

/* The target's descendants, by the address of their task_struct, which an execve() in a thread keeps. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, uint64_t);
	__type(value, uint8_t);
} followed_tasks SEC(".maps");

static __always_inline bool is_target(void)
{
	return ids_in(&tracer_state.target_space) >> 32 == tracer_state.target_pid;
}

/* Whether the current task is one that struct bpf_load_opts asks for. */
static __always_inline bool is_followed(void)
{
	if (tracer_state.is_stopped || tracer_state.awaits_exec)
		return false;
	if (!tracer_state.target_pid)
		return ids_in(&tracer_state.own_space) >> 32 != tracer_state.own_pid;
	if (is_target())
		return true;

	uint64_t task = bpf_get_current_task();

	return tracer_state.follows_children && bpf_map_lookup_elem(&followed_tasks, &task);
}

SEC("raw_tp/sched_process_fork") int follow_fork(uint64_t *arguments)
{
	uint64_t child = arguments[1];
	uint8_t yes = 1;

	/* Each new task passes here, so an address that is used again never keeps its old mark. */
	if (!is_followed())
		bpf_map_delete_elem(&followed_tasks, &child);
	else if (bpf_map_update_elem(&followed_tasks, &child, &yes, BPF_ANY))
		__sync_fetch_and_add(&tracer_state.lost_tasks, 1);
	return 0;
}

SEC("raw_tp/sched_process_free") int follow_free(uint64_t *arguments)
{
	uint64_t task = arguments[0];

	bpf_map_delete_elem(&followed_tasks, &task);
	return 0;
}

SEC("raw_tp/sched_process_exec") int follow_exec(void *arguments)
{
	if (is_target())
		tracer_state.awaits_exec = false;
	return 0;
}
