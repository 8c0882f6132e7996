/* The programs that record system calls. The includer defines IS_FILTERING. */
#pragma once

#include "syscall/kernel/stash.bpf.h"
#include "syscall/kernel/steps.bpf.h"

/* ---- Entries ---- */

/* Returns the phase, with THREAD_HAS_FAULTS. @flags are the record's. */
static __always_inline uint8_t record_entry(struct cpu_ring *ring, struct task_struct *task, uint32_t thread,
					    uint8_t *state, const struct plan *plan, int32_t number,
					    uint8_t flags)
{
	uint64_t time = bpf_ktime_get_ns();

	if (acquire(ring, settings.fill_for_entry)) {
		const uint64_t *comm = (const uint64_t *)task->comm;

		if (comm[0] != ring->comm[0] || comm[1] != ring->comm[1] || is_news(ring, thread, state))
			announce(state, time);
	} else if (!IS_FILTERING || !acquire(ring, UINT64_MAX)) {
		count_loss(ring, &ring->lost_calls, time);
		return PHASE_DROPPED;
	}

	struct draft *draft = IS_FILTERING ? &ring->spare : next_draft(ring);

	OPAQUE(draft);
	start_call_record(draft, (struct record){ plan->entry_size, plan->entry_type, flags, thread, time },
			  number);
	add_inputs(ring, draft, task, plan);

	uint8_t phase = draft->head.flags & RECORD_HAS_FAULTS ? THREAD_HAS_FAULTS : 0;

	if (IS_FILTERING) {
		phase |= stash_entry();
	} else {
		phase |= PHASE_RECORDED;
		commit(ring, draft->head.size);
	}
	release(ring);
	return phase;
}

/* @index is from number_index(). @flags are 0, or RECORD_IS_LATE at the exit of a call that we did not see.
 */
VERIFIED_ONCE int enter_call(int32_t number, uint32_t index, uint32_t flags)
{
	struct task_struct *task = bpf_get_current_task_btf();
	uint32_t thread = task->pid, compat = compat_flag(task);
	const struct plan *plan = plan_of(index, compat);
	uint8_t *state = state_of(thread);

	if (!state || !is_traced(state, plan->flags & PLAN_EXECUTES))
		return 0;
	if (IS_FILTERING && phase_of(state) == PHASE_STASHED)
		unstash_entry(thread, false, 0);

	struct cpu_ring *ring = own_ring();
	uint8_t phase = PHASE_DROPPED;

	if ((plan->flags & PLAN_IS_SELECTED) && ring && is_in_scope(ring))
		phase = record_entry(ring, task, thread, state, plan, number, flags | compat);
	set_phase(state, phase);
	return 0;
}

/* ---- Exits ---- */

VERIFIED_ONCE int note_changes(uint32_t wishes, uint8_t *state)
{
	if (wishes & PLAN_CHANGES_DESCRIPTORS)
		__sync_fetch_and_add(may_share_table() ? &paths_epoch
						       : process_epoch(bpf_get_current_pid_tgid() >> 32),
				     1);
	if (wishes & PLAN_CHANGES_PATHS)
		__sync_fetch_and_add(&paths_epoch, 1);
	if ((wishes & PLAN_CHANGES_THREAD) && state)
		*state &= ~THREAD_IS_ANNOUNCED;
	return 0;
}

/* A 32-bit task on arm64 gets its errors without their sign. */
VERIFIED_ONCE int64_t widen_compat_result(uint32_t result)
{
	return result >= (uint32_t)-MAX_ERRNO ? (int64_t)(int32_t)result : result;
}

/* Record or forget the stashed entry of @thread. Returns the new phase. */
static __always_inline int judge_stashed_call(uint32_t thread, int64_t result)
{
	struct stash *stash = stash_of(thread);

	if (!stash || stash->thread != thread)
		return PHASE_DROPPED;
	if (!settings.failures_only || (uint64_t)result >= (uint64_t)-MAX_ERRNO) {
		uint64_t time = bpf_ktime_get_ns();

		if (time - stash->head.time >= settings.least_duration)
			return unstash_entry(thread, true, time);
	}
	stash_free(stash);
	return PHASE_DROPPED;
}

/* Whether to record an exit whose entry is not known to be in the ring. If not, the call is forgotten. */
VERIFIED_ONCE int settle_exit(uint32_t thread, uint8_t *state, uint32_t wishes, int64_t result)
{
	if (!state)
		return false;

	bool is_wanted = phase_of(state) == PHASE_RECORDED;

	if (IS_FILTERING && phase_of(state) == PHASE_STASHED) {
		is_wanted = judge_stashed_call(thread, result) == PHASE_RECORDED;
	} else if (!IS_FILTERING && phase_of(state) == PHASE_NEWBORN && (wishes & PLAN_IS_SELECTED)) {
		const struct cpu_ring *ring = own_ring();

		is_wanted = is_traced(state, false) && ring && is_in_scope(ring);
	}
	if (!is_wanted)
		set_phase(state, PHASE_UNKNOWN);
	return is_wanted;
}

static __always_inline void record_exit(uint32_t thread, uint8_t *state, const struct plan *plan,
					uint32_t index, int32_t number, uint8_t flags, int64_t result)
{
	struct cpu_ring *ring = own_ring();

	if (!ring)
		return;

	uint64_t time = bpf_ktime_get_ns();

	if (!acquire(ring, settings.fill_for_exit)) {
		count_loss(ring, &ring->lost_results, time);
		return;
	}
	if (is_news(ring, thread, state))
		announce(state, time);

	struct draft *draft = next_draft(ring);

	start_call_record(draft, (struct record){ sizeof(draft->exit), RECORD_EXIT, flags, thread, time },
			  number);
	draft->exit.result = result;
	if (phase_of(state) == PHASE_NEWBORN)
		draft->head.flags |= RECORD_IS_CHILD;
	else if ((plan->flags & PLAN_FILLS_BUFFER) && !(*state & THREAD_HAS_FAULTS))
		add_filled_buffer(draft);
	else if ((plan->flags & PLAN_HAS_OUTPUTS) || (*state & THREAD_HAS_FAULTS))
		add_outputs(ring, draft, index, *state & THREAD_HAS_FAULTS);
	commit(ring, draft->head.size);
	release(ring);
}

VERIFIED_ONCE int leave_call(int32_t number, uint32_t index, int64_t result)
{
	struct task_struct *task = bpf_get_current_task_btf();
	uint32_t thread = task->pid, compat = compat_flag(task);
	const struct plan *plan = plan_of(index, compat);
	uint8_t *state = state_of(thread);

	if (!state)
		return 0;
	if (plan->flags & (PLAN_CHANGES_DESCRIPTORS | PLAN_CHANGES_PATHS | PLAN_CHANGES_THREAD))
		note_changes(plan->flags, state);
	if (compat)
		result = widen_compat_result(result);
	if (phase_of(state) != PHASE_RECORDED) {
		if ((*state & (THREAD_IS_JUDGED | THREAD_IS_TRACED)) == THREAD_IS_JUDGED)
			return 0;
		if (phase_of(state) == PHASE_UNKNOWN && number != -1)
			enter_call(number, index, RECORD_IS_LATE);
		if (!settle_exit(thread, state, plan->flags, result))
			return 0;
	}
	record_exit(thread, state, plan, index, number, compat, result);
	set_phase(state, PHASE_UNKNOWN);
	return 0;
}

/* ---- The programs, in the order of attaching ---- */

SEC("raw_tp/sched_process_fork") int on_fork(uint64_t *context)
{
	struct task_struct *child = (struct task_struct *)context[1];
	uint64_t parent_ids = bpf_get_current_pid_tgid();
	uint8_t *parent_state = state_of(parent_ids), *state = state_of(BPF_CORE_READ(child, pid));
	bool is_new_process = BPF_CORE_READ(child, tgid) != parent_ids >> 32;

	if (!state || !parent_state)
		return 0;
	/* Every new thread passes here, so an id that is used again never keeps its old state. */
	*state = PHASE_NEWBORN;
	if (settings.is_system_wide)
		return 0;
	if (settings.follows_children && is_traced(parent_state, false))
		*state |= THREAD_IS_JUDGED | THREAD_IS_TRACED;
	else if (is_new_process)
		*state |= THREAD_IS_JUDGED;
	return 0;
}

/* Record a change to the current thread. A full ring costs the reader only some memory, or a late line. */
VERIFIED_ONCE int record_thread_change(uint32_t type, uint32_t old_thread)
{
	struct cpu_ring *ring = own_ring();

	if (!ring || !acquire(ring, settings.ring_size - DRAFT_SIZE))
		return 0;

	uint16_t size =
		type == RECORD_THREAD_MOVE ? sizeof(struct thread_move_record) : sizeof(struct record);

	*(struct thread_move_record *)next_draft(ring) = (struct thread_move_record){
		.head = { size, type, 0, bpf_get_current_pid_tgid(), bpf_ktime_get_ns() },
		.old_thread = old_thread,
	};
	commit(ring, size);
	release(ring);
	return 0;
}

SEC("raw_tp/sched_process_exec") int on_exec(uint64_t *context)
{
	uint32_t thread = bpf_get_current_pid_tgid(), old_thread = context[1];
	uint8_t *state = state_of(thread), *old_state = state_of(old_thread);

	if (settings.held_pid && !held_has_executed && visible_id(true) == settings.held_pid)
		held_has_executed = true;
	if (thread == old_thread || !state || !old_state)
		return 0;
	*state = *old_state;
	if (IS_FILTERING && (*state & PHASE_MASK) == PHASE_STASHED)
		*state = (*state & ~PHASE_MASK) | unstash_entry(old_thread, true, bpf_ktime_get_ns());
	if (*state & THREAD_IS_TRACED)
		record_thread_change(RECORD_THREAD_MOVE, old_thread);
	return 0;
}

SEC("raw_tp/sched_process_exit") int on_thread_end(void *context)
{
	uint32_t thread = bpf_get_current_pid_tgid();
	const uint8_t *state = state_of(thread);

	if (!state || !(*state & THREAD_IS_TRACED))
		return 0;
	if (IS_FILTERING && (*state & PHASE_MASK) == PHASE_STASHED)
		unstash_entry(thread, false, 0);
	record_thread_change(RECORD_THREAD_END, 0);
	return 0;
}

/* These run for every call on the machine, so they save no register before they know that it is wanted. */

static __always_inline int pass_exit_on(void *registers)
{
	uint64_t number = number_at_exit(registers);

	if (number >= NUMBER_LIMIT)
		leave_call(number, number_index(number), result_at_exit(registers));
	else if (settings.is_wanted[number])
		leave_call(number, number, result_at_exit(registers));
	return 0;
}

/* The loader takes one of two. This is quicker to refuse a call, but libbpf reads all the kernel's BTF for
 * it. */
SEC("tp_btf/sys_exit") int on_typed_exit(uint64_t *context)
{
	return pass_exit_on((void *)context[0]);
}

SEC("raw_tp/sys_exit") int on_exit(void *context)
{
	return pass_exit_on((void *)bpf_task_pt_regs(bpf_get_current_task_btf()));
}

SEC("raw_tp/sys_enter") int on_entry(uint64_t *context)
{
	uint64_t number = context[1];

	if (number >= NUMBER_LIMIT)
		enter_call(number, number_index(number), 0);
	else if (settings.is_wanted[number])
		enter_call(number, number, 0);
	return 0;
}
