/* Whom to trace, and where each thread stands. Both are kept in a byte for each possible thread id. */
#pragma once

#include "syscall/kernel/types.bpf.h"

enum {
	THREAD_ID_BITS = 22, /* PID_MAX_LIMIT */
	PID_LEVELS = 33,
};

enum thread_state {
	/* What becomes of the exit of the present call. */
	PHASE_UNKNOWN,
	PHASE_RECORDED,
	PHASE_STASHED,
	PHASE_DROPPED,
	PHASE_NEWBORN,
	PHASE_MASK = 7,

	THREAD_IS_JUDGED = 1 << 3,
	THREAD_IS_TRACED = 1 << 4,
	THREAD_IS_ANNOUNCED = 1 << 5,
	THREAD_HAS_FAULTS = 1 << 6, /* in the entry of the present call */
	THREAD_LASTING_STATE = THREAD_IS_JUDGED | THREAD_IS_TRACED | THREAD_IS_ANNOUNCED,
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, 4);
	__uint(value_size, 1 << THREAD_ID_BITS);
} thread_states SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__uint(key_size, 4);
	__uint(value_size, 1);
} targets SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, 4);
	__uint(value_size, 4);
} target_cgroup SEC(".maps");

bool held_has_executed;

static __always_inline uint8_t *state_of(uint32_t thread)
{
	uint32_t zero = 0;
	uint8_t *states = bpf_map_lookup_elem(&thread_states, &zero);
	/* The threads of a process should not write to one cacheline. An odd factor keeps all ids apart. */
	uint64_t index = thread * UINT64_C(69);

	OPAQUE(index);
	return states ? states + (index & ((1 << THREAD_ID_BITS) - 1)) : NULL;
}

/* The number of a struct pid at @level, if that is the tracer's namespace; else 0, or -1 past the last. */
VERIFIED_ONCE int id_at_level(uint64_t address, uint32_t level)
{
	struct pid *pid = (struct pid *)address;
	struct upid upid = { 0 };

	if (level > BPF_CORE_READ(pid, level))
		return -1;
	bpf_probe_read_kernel(&upid, sizeof(upid), (struct upid *)&pid->numbers + level);

	struct pid_namespace *space = upid.ns;

	return BPF_CORE_READ(space, ns.inum) == settings.pid_namespace ? upid.nr : 0;
}

/* The current thread's id, or that of its process, as the tracer sees it; 0 if it cannot. */
VERIFIED_ONCE int visible_id(int of_process)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();

	if (!settings.pid_namespace)
		return bpf_get_current_pid_tgid() >> (of_process ? 32 : 0);
	if (of_process)
		task = BPF_CORE_READ(task, group_leader);

	uint64_t pid = (uint64_t)BPF_CORE_READ(task, thread_pid);

#pragma nounroll
	for (uint32_t level = 0; level < PID_LEVELS; level++) {
		int id = id_at_level(pid, level);

		if (id)
			return id < 0 ? 0 : id;
	}
	return 0;
}

static __always_inline bool is_listed(uint32_t key)
{
	return bpf_map_lookup_elem(&targets, &key);
}

/* The bits to add to the current thread's state. None if it is too early to say. */
VERIFIED_ONCE int judge_thread(int is_executing)
{
	uint32_t process = visible_id(true);

	if (!process || is_listed(process | TARGET_HIDDEN_PROCESS))
		return THREAD_IS_JUDGED;
	if (process == settings.held_pid && !held_has_executed && !is_executing)
		return 0;
	if (settings.is_system_wide || is_listed(process) || is_listed(visible_id(false) | TARGET_THREAD))
		return THREAD_IS_JUDGED | THREAD_IS_TRACED;
	return THREAD_IS_JUDGED;
}

static __always_inline bool is_traced(uint8_t *state, bool is_executing)
{
	if (!(*state & THREAD_IS_JUDGED))
		*state |= judge_thread(is_executing);
	return *state & THREAD_IS_TRACED;
}

VERIFIED_ONCE int is_of_user_and_cgroup(void)
{
	if (settings.has_uid && (uint32_t)bpf_get_current_uid_gid() != settings.uid)
		return false;
	return !settings.has_cgroup || bpf_current_task_under_cgroup(&target_cgroup, 0) == 1;
}

/* What can change from one call of a thread to the next. */
static __always_inline bool is_in_scope(const struct cpu_ring *ring)
{
	return ring->is_watched && (!settings.has_uid_or_cgroup || is_of_user_and_cgroup());
}

static __always_inline uint8_t phase_of(const uint8_t *state)
{
	return *state & PHASE_MASK;
}

static __always_inline void set_phase(uint8_t *state, uint8_t phase)
{
	*state = (*state & THREAD_LASTING_STATE) | phase;
}
