/*
 * Records system calls. The loader gives each call a plan, which lists what to copy at its entry and exit.
 *
 * With a filter on results or durations, an entry waits in a stash until its exit decides. One that finds
 * its slot taken, or is too long, is recorded as usual, and the reader filters it.
 */
#include "syscall/kernel/descriptors.bpf.h"
#include "syscall/kernel/rings.bpf.h"

enum {
	TS_COMPAT = 2,	     /* x86: this call came through a 32-bit gate */
	TIF_32BIT = 1 << 22, /* arm64 */
	MAX_ERRNO = 4095,
	EINTR = 4,
	ERESTART_RESTARTBLOCK = 516,
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, 4);
	__uint(value_size, sizeof(struct stash));
} stashes SEC(".maps");

/* ---- Registers ---- */

static __always_inline bool is_compat_call(struct task_struct *task)
{
	if (settings.is_arm64)
		return task->thread_info.flags & TIF_32BIT;
	return task->thread_info.status & TS_COMPAT;
}

static __always_inline int32_t number_at_exit(void *registers)
{
	if (settings.is_arm64)
		return ((struct pt_regs___arm64 *)registers)->syscallno;
	return ((struct pt_regs___x86 *)registers)->orig_ax;
}

/* These registers keep their values until the exit, except in execve() and sigreturn(). */
static __always_inline void read_arguments(void *registers, bool is_compat, struct call_arguments *arguments)
{
	uint64_t *values = arguments->values;
	struct pt_regs___arm64 *arm64 = registers;
	struct pt_regs___x86 *x86 = registers;

	/* OPAQUE() keeps clang from merging the branches into loads through a pointer that it chooses. */
#define LOAD(index, member)                                                                                  \
	do {                                                                                                 \
		uint64_t value = (member);                                                                   \
		OPAQUE(value);                                                                               \
		values[index] = value;                                                                       \
	} while (0)
	if (settings.is_arm64) {
		LOAD(0, arm64->orig_x0);
		LOAD(1, arm64->regs[1]);
		LOAD(2, arm64->regs[2]);
		LOAD(3, arm64->regs[3]);
		LOAD(4, arm64->regs[4]);
		LOAD(5, arm64->regs[5]);
	} else if (is_compat) {
		LOAD(0, x86->bx);
		LOAD(1, x86->cx);
		LOAD(2, x86->dx);
		LOAD(3, x86->si);
		LOAD(4, x86->di);
		LOAD(5, x86->bp);
	} else {
		LOAD(0, x86->di);
		LOAD(1, x86->si);
		LOAD(2, x86->dx);
		LOAD(3, x86->r10);
		LOAD(4, x86->r8);
		LOAD(5, x86->r9);
	}
	if (is_compat)
		for (int i = 0; i < CALL_ARGUMENTS; i++)
			values[i] = (uint32_t)values[i];
}

/* ---- Following a plan ---- */

static __always_inline uint64_t number_index(int32_t number)
{
	uint64_t index = (uint32_t)number;

	OPAQUE(index);
	return index < NUMBER_LIMIT ? index : NUMBER_LIMIT - 1;
}

static __always_inline const volatile struct plan *plan_of(int32_t number, bool is_compat)
{
	uint64_t index = number_index(number) + (is_compat ? NUMBER_LIMIT : 0);

	OPAQUE(index);
	return &settings.plans[index % (2 * NUMBER_LIMIT)];
}

static __always_inline uint64_t argument_at(const struct call_arguments *arguments, uint64_t index)
{
	OPAQUE(index);
	return index < CALL_ARGUMENTS ? arguments->values[index] : 0;
}

VERIFIED_ONCE int is_variant(uint32_t index, uint32_t selector)
{
	const volatile struct variant_key *key = &settings.variants[index % VARIANT_LIMIT];

	return (selector & key->mask) == key->value;
}

/* -1 if none fits. */
VERIFIED_ONCE int find_variant(uint32_t first, uint32_t count, uint32_t selector)
{
#pragma nounroll
	for (uint32_t i = 0; i < VARIANTS_OF_A_CALL && i < count; i++)
		if (is_variant(first + i, selector))
			return (first + i) % VARIANT_LIMIT;
	return -1;
}

static __always_inline const volatile struct plan *refine(const volatile struct plan *plan,
							  const struct call_arguments *arguments)
{
	if (!plan->variant_count)
		return plan;

	uint64_t variant = (uint32_t)find_variant(plan->first_variant, plan->variant_count,
						  argument_at(arguments, plan->selector));

	if (variant >= VARIANT_LIMIT)
		return plan;
	OPAQUE(variant);
	return &settings.plans[2 * NUMBER_LIMIT + variant % VARIANT_LIMIT];
}

/* The steps that are rare, or that cost much anyway. */
VERIFIED_ONCE int add_compound(struct draft *draft, uint32_t index, uint64_t address, uint64_t count,
			       uint64_t bytes)
{
	const volatile struct step *step = &settings.steps[index % STEP_LIMIT];
	struct cpu_ring *ring = own_ring();
	uint32_t argument = step->argument;

	if (!ring)
		return 0;

	struct buffers *buffers = &ring->buffers;

	*buffers = (struct buffers){ address, count, bytes, step->limit };

	switch (step->action) {
	case STEP_STRING:
		return add_string(draft, LABEL(ITEM_DATA, argument), address);
	case STEP_BITS:
		return add_bytes(draft, LABEL(ITEM_DATA, argument), address, (count + 7) / 8, step->limit);
	case STEP_STRINGS:
		return add_strings(draft, argument, address);
	case STEP_IOVEC:
		return add_buffers(draft, argument, buffers);
	case STEP_MESSAGE:
		return add_message(draft, argument, address, MSG_LEN, buffers);
	case STEP_MESSAGES:
		count = step->flags & STEP_COUNT_UP_TO_RESULT ? smaller(count, bytes) : count;
		for (uint64_t i = 0; i < MOST_MESSAGES && i < count; i++)
			if (!add_message_of_vector(draft, argument, address, i, buffers))
				break;
	}
	return 0;
}

static __always_inline bool is_step_due(uint8_t flags, int64_t result)
{
	if (flags & STEP_IF_SUCCEEDED)
		return result >= 0;
	if (flags & STEP_IF_POSITIVE)
		return result > 0;
	return !(flags & STEP_IF_INTERRUPTED) || result == -EINTR || result == -ERESTART_RESTARTBLOCK;
}

VERIFIED_ONCE int take_step(struct cpu_ring *ring, struct draft *draft,
			    const struct call_arguments *arguments, uint32_t index, int64_t result)
{
	const volatile struct step *step = &settings.steps[index % STEP_LIMIT];

	if (!arguments || !draft)
		return 0;

	uint32_t argument = step->argument, flags = step->flags;
	uint64_t value = argument_at(arguments, argument), count = step->count;

	/* At an exit it may be closed, or stand for another file. */
	if (step->action == STEP_DESCRIPTOR)
		return draft->head.type == RECORD_ENTRY ? add_descriptor(ring, draft, argument, value) : 0;
	if (!value || !is_step_due(flags, result))
		return 0;
	if (!(flags & STEP_COUNT_IS_FIXED))
		count = argument_at(arguments, count);
	if (flags & STEP_COUNT_IS_POINTED_TO) {
		uint32_t pointed_to;

		if (bpf_probe_read_user(&pointed_to, sizeof(pointed_to), (void *)count))
			return 0;
		count = pointed_to;
	}
	if (flags & STEP_COUNT_IS_INT)
		count = (uint32_t)count;

	uint64_t most = flags & STEP_COUNT_UP_TO_RESULT ? result : UINT32_MAX;

	if (step->action != STEP_ARRAY)
		return add_compound(draft, index, value, count, most);
	return copy_bytes(draft, LABEL(ITEM_DATA, argument), value, smaller(count, most) * step->unit,
			  step->limit);
}

/* @range is the first step, and in its upper half their number. */
VERIFIED_ONCE int take_steps(struct cpu_ring *ring, struct draft *draft,
			     const struct call_arguments *arguments, uint32_t range, int64_t result)
{
	for (uint32_t i = 0; i < 2 * CALL_ARGUMENTS && i < range >> 16; i++)
		take_step(ring, draft, arguments, range + i, result);
	return 0;
}

/* ---- The stash ---- */

static __always_inline struct stash *stash_of(uint32_t thread)
{
	uint32_t slot = thread % STASH_SLOTS;

	return bpf_map_lookup_elem(&stashes, &slot);
}

static __always_inline void stash_free(struct stash *stash)
{
	__sync_lock_test_and_set(&stash->thread, 0);
}

static __always_inline void commit_copy(struct cpu_ring *ring, const struct record *record, uint64_t limit)
{
	uint64_t size = record->size;

	OPAQUE(size);
	if (size <= limit && !bpf_probe_read_kernel(next_draft(ring), size, record))
		commit(ring, size);
}

/* Stash the entry in the ring's spare draft if that can be done, or else record it. Returns the phase. */
VERIFIED_ONCE int stash_entry(void)
{
	struct cpu_ring *ring = own_ring();

	if (!ring)
		return PHASE_DROPPED;

	const struct record *entry = &ring->spare.head;
	struct stash *stash = stash_of(entry->thread);
	uint64_t size = entry->size;

	OPAQUE(size);
	if (stash && size <= STASH_SIZE &&
	    __sync_val_compare_and_swap(&stash->thread, 0, entry->thread) == 0) {
		bpf_probe_read_kernel(stash->bytes, size, entry);
		return PHASE_STASHED;
	}
	release(ring);
	if (!acquire(ring, ROOM_FOR_ENTRY)) {
		count_loss(ring, &ring->lost_calls, entry->time);
		return PHASE_DROPPED;
	}
	commit_copy(ring, entry, DRAFT_SIZE);
	return PHASE_RECORDED;
}

/* Record the stashed entry of @thread if it @is_wanted, or forget it. Returns the new phase. */
VERIFIED_ONCE int unstash_entry(uint32_t thread, int is_wanted, uint64_t time)
{
	struct cpu_ring *ring = own_ring();
	struct stash *stash = stash_of(thread);
	int phase = PHASE_DROPPED;

	if (!ring || !stash || stash->thread != thread)
		return phase;
	if (is_wanted && acquire(ring, ROOM_FOR_ENTRY)) {
		commit_copy(ring, &stash->head, STASH_SIZE);
		release(ring);
		phase = PHASE_RECORDED;
	} else if (is_wanted) {
		count_loss(ring, &ring->lost_calls, time);
	}
	stash_free(stash);
	return phase;
}

static __always_inline bool passes_filter(uint32_t thread, int64_t result, uint64_t time)
{
	const struct stash *stash = stash_of(thread);

	if (settings.failures_only && (uint64_t)result < (uint64_t)-MAX_ERRNO)
		return false;
	return stash && time - stash->head.time >= settings.least_duration;
}

/* ---- Entries and exits ---- */

/* Returns the phase, with THREAD_HAS_FAULTS. @flags are the record's. */
static __always_inline uint8_t record_entry(struct cpu_ring *ring, struct task_struct *task, uint8_t *state,
					    void *registers, int32_t number, uint8_t flags)
{
	const uint64_t *comm = (const uint64_t *)task->comm;
	bool is_renamed = (comm[0] ^ ring->comm[0]) | (comm[1] ^ ring->comm[1]);
	uint64_t time = bpf_ktime_get_ns();
	uint32_t thread = task->pid;

	if (acquire(ring, ROOM_FOR_ENTRY)) {
		announce_if_needed(ring, thread, state, is_renamed, time);
	} else if (!settings.is_filtering || !acquire(ring, 0)) {
		count_loss(ring, &ring->lost_calls, time);
		return PHASE_DROPPED;
	}

	struct draft *draft = settings.is_filtering ? &ring->spare : next_draft(ring);
	struct call_arguments *arguments = &draft->entry.arguments;

	draft->head = (struct record){ sizeof(draft->entry), RECORD_ENTRY, flags, thread, time };
	draft->entry.number = number;
	draft->entry.unused = 0;
	read_arguments(registers, flags & RECORD_IS_COMPAT, arguments);

	const volatile struct plan *plan = refine(plan_of(number, flags & RECORD_IS_COMPAT), arguments);

	if (plan->entry_steps)
		take_steps(ring, draft, arguments, plan->first_step | plan->entry_steps << 16, 0);

	uint8_t phase = draft->head.flags & RECORD_HAS_FAULTS ? THREAD_HAS_FAULTS : 0;

	if (settings.is_filtering) {
		phase |= stash_entry();
	} else {
		phase |= PHASE_RECORDED;
		commit(ring, draft->head.size);
	}
	release(ring);
	return phase;
}

static __attribute__((noinline)) int enter_call(void *registers, int32_t number)
{
	struct task_struct *task = bpf_get_current_task_btf();
	bool is_compat = is_compat_call(task);
	uint8_t wishes = plan_of(number, is_compat)->flags, *state = state_of(task->pid);

	if (!state || !is_traced(state, wishes & PLAN_EXECUTES))
		return 0;

	struct cpu_ring *ring = own_ring();
	uint8_t phase = PHASE_DROPPED;

	if (settings.is_filtering && (*state & PHASE_MASK) == PHASE_STASHED)
		unstash_entry(task->pid, false, 0);
	if ((wishes & PLAN_IS_SELECTED) && ring && is_in_scope(ring))
		phase = record_entry(ring, task, state, registers, number, is_compat ? RECORD_IS_COMPAT : 0);
	set_phase(state, phase);
	return 0;
}

/* For a call whose entry we did not see. Returns the phase. */
static __always_inline int record_late_entry(int32_t number, uint32_t flags)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct cpu_ring *ring = own_ring();
	uint8_t *state = state_of(task->pid);

	if (!ring || !state)
		return PHASE_DROPPED;
	return record_entry(ring, task, state, (void *)bpf_task_pt_regs(task), number,
			    flags | RECORD_IS_LATE);
}

static __always_inline void add_outputs(struct cpu_ring *ring, struct draft *draft, void *registers,
					const volatile struct plan *plan, bool has_faults)
{
	int64_t result = draft->exit.result;
	struct call_arguments *arguments = &ring->arguments;

	if ((plan->flags & PLAN_EXECUTES) && result == 0) {
		if (has_faults)
			add_new_program(draft);
		return;
	}
	if (!plan->exit_steps && !plan->variant_count && !has_faults)
		return;
	read_arguments(registers, draft->head.flags & RECORD_IS_COMPAT, arguments);
	plan = refine(plan, arguments);

	uint32_t skipped = has_faults ? 0 : plan->entry_steps;
	uint32_t count = plan->entry_steps + plan->exit_steps - skipped;

	take_steps(ring, draft, arguments, (plan->first_step + skipped) | count << 16, result);
}

static __always_inline void note_changes(uint8_t wishes, struct task_struct *task)
{
	if (wishes & PLAN_CHANGES_DESCRIPTORS)
		__sync_fetch_and_add(process_epoch(task->tgid), 1);
	if (wishes & PLAN_CHANGES_PATHS)
		__sync_fetch_and_add(&paths_epoch, 1);
}

/* What becomes of an exit whose entry was neither recorded nor dropped: the new phase. */
VERIFIED_ONCE int settle_exit(uint32_t phase, int32_t number, uint32_t flags, int64_t result, uint64_t time)
{
	uint32_t thread = bpf_get_current_pid_tgid();
	const struct cpu_ring *ring = own_ring();

	if ((phase & PHASE_MASK) != PHASE_STASHED) {
		bool is_selected = plan_of(number, flags & RECORD_IS_COMPAT)->flags & PLAN_IS_SELECTED;

		if (number == -1 || !is_selected || !ring || !is_in_scope(ring))
			return PHASE_DROPPED;
		if ((phase & PHASE_MASK) == PHASE_NEWBORN)
			return settings.is_filtering ? PHASE_DROPPED : PHASE_NEWBORN;
		phase = record_late_entry(number, flags);
	}
	if (!settings.is_filtering || (phase & PHASE_MASK) != PHASE_STASHED)
		return phase;
	return unstash_entry(thread, passes_filter(thread, result, time), time) | (phase & THREAD_HAS_FAULTS);
}

static __attribute__((noinline)) int leave_call(void *registers, int32_t number, int64_t result)
{
	struct task_struct *task = bpf_get_current_task_btf();
	uint8_t flags = is_compat_call(task) ? RECORD_IS_COMPAT : 0;
	const volatile struct plan *plan = plan_of(number, flags);
	uint32_t thread = task->pid;
	uint8_t *state = state_of(thread);

	note_changes(plan->flags, task);
	if (!state || !is_traced(state, false))
		return 0;
	if (plan->flags & PLAN_CHANGES_THREAD)
		*state &= ~THREAD_IS_ANNOUNCED;

	uint8_t phase = *state & ~THREAD_LASTING_STATE;
	struct cpu_ring *ring = own_ring();

	set_phase(state, PHASE_UNKNOWN);
	if ((phase & PHASE_MASK) == PHASE_DROPPED || !ring)
		return 0;

	uint64_t time = bpf_ktime_get_ns();

	/* A 32-bit task on arm64 gets its errors without their sign. */
	if (flags)
		result = (uint32_t)result >= (uint32_t)-MAX_ERRNO ? (int64_t)(int32_t)result
								  : (uint32_t)result;
	if ((phase & PHASE_MASK) != PHASE_RECORDED) {
		phase = settle_exit(phase, number, flags, result, time);
		if ((phase & PHASE_MASK) == PHASE_DROPPED)
			return 0;
		if (phase == PHASE_NEWBORN)
			flags |= RECORD_IS_CHILD;
	}
	if (!acquire(ring, ROOM_FOR_EXIT)) {
		count_loss(ring, &ring->lost_results, time);
		return 0;
	}
	announce_if_needed(ring, thread, state, false, time);

	struct draft *draft = next_draft(ring);

	draft->head = (struct record){ sizeof(draft->exit), RECORD_EXIT, flags, thread, time };
	draft->exit.number = number;
	draft->exit.unused = 0;
	draft->exit.result = result;
	if (!(flags & RECORD_IS_CHILD))
		add_outputs(ring, draft, registers, plan, phase & THREAD_HAS_FAULTS);
	commit(ring, draft->head.size);
	release(ring);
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

	if (!ring || !acquire(ring, DRAFT_SIZE))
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
	if (settings.is_filtering && (*state & PHASE_MASK) == PHASE_STASHED)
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
	if (settings.is_filtering && (*state & PHASE_MASK) == PHASE_STASHED)
		unstash_entry(thread, false, 0);
	record_thread_change(RECORD_THREAD_END, 0);
	return 0;
}

/* These two run for every call on the machine. They save no register before they know that it is wanted. */

SEC("tp_btf/sys_exit") int on_exit(uint64_t *context)
{
	void *registers = (void *)context[0];
	int32_t number = number_at_exit(registers);

	return settings.is_wanted[number_index(number)] ? leave_call(registers, number, context[1]) : 0;
}

SEC("tp_btf/sys_enter") int on_entry(uint64_t *context)
{
	int32_t number = context[1];

	return settings.is_wanted[number_index(number)] ? enter_call((void *)context[0], number) : 0;
}
