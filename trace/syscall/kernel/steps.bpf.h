/* Following a call's plan, which lists what to copy at its entry and exit. */
#pragma once

#include "syscall/kernel/descriptors.bpf.h"

enum {
	TS_COMPAT = 2,	     /* x86: this call came through a 32-bit gate */
	TIF_32BIT = 1 << 22, /* arm64 */
	MAX_ERRNO = 4095,
	EINTR = 4,
	ERESTART_RESTARTBLOCK = 516,
};

/* ---- Registers ---- */

/* RECORD_IS_COMPAT or 0. A branch here would double the verifier's work on all that follows. */
static __always_inline uint32_t compat_flag(struct task_struct *task)
{
	uint32_t flag = IS_ARM64 ? task->thread_info.flags / TIF_32BIT : task->thread_info.status / TS_COMPAT;

	OPAQUE(flag);
	return flag & RECORD_IS_COMPAT;
}

static __always_inline uint64_t number_at_exit(void *registers)
{
	if (IS_ARM64)
		return (uint32_t)((struct pt_regs___arm64 *)registers)->syscallno;
	return ((struct pt_regs___x86 *)registers)->orig_ax;
}

static __always_inline int64_t result_at_exit(void *registers)
{
	if (IS_ARM64)
		return ((struct pt_regs___arm64 *)registers)->regs[0];
	return ((struct pt_regs___x86 *)registers)->ax;
}

VERIFIED_ONCE int read_compat_arguments(struct call_arguments *arguments)
{
	void *registers = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
	struct pt_regs___arm64 *arm64 = registers;
	struct pt_regs___x86 *x86 = registers;

	if (!arguments)
		return 0;
	arguments->values[0] = (uint32_t)(IS_ARM64 ? arm64->orig_x0 : x86->bx);
	arguments->values[1] = (uint32_t)(IS_ARM64 ? arm64->regs[1] : x86->cx);
	arguments->values[2] = (uint32_t)(IS_ARM64 ? arm64->regs[2] : x86->dx);
	arguments->values[3] = (uint32_t)(IS_ARM64 ? arm64->regs[3] : x86->si);
	arguments->values[4] = (uint32_t)(IS_ARM64 ? arm64->regs[4] : x86->di);
	arguments->values[5] = (uint32_t)(IS_ARM64 ? arm64->regs[5] : x86->bp);
	return 0;
}

/* These registers keep their values until the exit, except in execve() and sigreturn(). */
static __always_inline void read_arguments(struct task_struct *task, const struct plan *plan,
					   const struct draft *draft, struct call_arguments *arguments)
{
	if (draft->head.flags & RECORD_IS_COMPAT) {
		read_compat_arguments(arguments);
		return;
	}

	void *registers = (void *)bpf_task_pt_regs(task);
	struct pt_regs___arm64 *arm64 = registers;
	struct pt_regs___x86 *x86 = registers;

	arguments->values[0] = IS_ARM64 ? arm64->orig_x0 : x86->di;
	arguments->values[1] = IS_ARM64 ? arm64->regs[1] : x86->si;
	arguments->values[2] = IS_ARM64 ? arm64->regs[2] : x86->dx;
	/* The kernel guards each load from its own memory with six more instructions. */
	if (plan->entry_type == RECORD_SHORT_ENTRY)
		return;
	arguments->values[3] = IS_ARM64 ? arm64->regs[3] : x86->r10;
	arguments->values[4] = IS_ARM64 ? arm64->regs[4] : x86->r8;
	arguments->values[5] = IS_ARM64 ? arm64->regs[5] : x86->r9;
}

/* ---- Plans ---- */

static __always_inline uint32_t number_index(int32_t number)
{
	return (uint32_t)number < NUMBER_LIMIT ? number : NUMBER_LIMIT - 1;
}

/* A row of a table in the settings. clang may reorder its loads, but must not take it for zeros. */
#define SETTINGS_ROW(type, table, index)                                                                     \
	({                                                                                                   \
		const type *row = (const type *)&settings.table[index];                                      \
		OPAQUE(row);                                                                                 \
		row;                                                                                         \
	})

/* @index is from number_index(), and @compat from compat_flag(). */
static __always_inline const struct plan *plan_of(uint64_t index, uint64_t compat)
{
	return SETTINGS_ROW(struct plan, plans, (index + compat * NUMBER_LIMIT) % (2 * NUMBER_LIMIT));
}

static __always_inline uint64_t argument_at(const struct argument_slots *arguments, uint64_t index)
{
	return arguments->slots[index % ARGUMENT_SLOTS];
}

/* @index if that variant fits, VARIANT_LIMIT if it is not before @end, or -1 to try the next. */
VERIFIED_ONCE int try_variant(uint32_t index, uint32_t end, uint32_t selector)
{
	const struct variant_key *key = SETTINGS_ROW(struct variant_key, variants, index % VARIANT_LIMIT);

	if (index >= end)
		return VARIANT_LIMIT;
	return (selector & key->mask) == key->value ? index : -1;
}

/* VARIANT_LIMIT or -1 if none fits. */
VERIFIED_ONCE int find_variant(uint32_t first, uint32_t end, uint32_t selector)
{
	int found = -1;

#pragma nounroll
	for (uint32_t i = 0; i < VARIANTS_OF_A_CALL && found < 0; i++)
		found = try_variant(first + i, end, selector);
	return found;
}

/* The runs of steps, for these @arguments. */
static __always_inline struct plan_runs runs_of(const struct plan *plan,
						const struct argument_slots *arguments)
{
	if (!plan->variant_count)
		return plan->runs;

	uint64_t variant =
		(uint32_t)find_variant(plan->first_variant, plan->first_variant + plan->variant_count,
				       argument_at(arguments, plan->selector));

	if (variant >= VARIANT_LIMIT)
		return plan->runs;
	OPAQUE(variant);
	return *SETTINGS_ROW(struct plan_runs, variant_runs, variant % VARIANT_LIMIT);
}

/* ---- Steps ---- */

static __always_inline const struct step *step_at(uint64_t index)
{
	return SETTINGS_ROW(struct step, steps, index % STEP_LIMIT);
}

/* The steps that are rare, or that cost much anyway. The caller has filled in the ring's buffers. */
VERIFIED_ONCE int add_compound(struct cpu_ring *ring, struct draft *draft, uint32_t index)
{
	if (!ring)
		return 0;

	const struct step *step = step_at(index);
	struct buffers *buffers = &ring->buffers;
	uint64_t address = buffers->vector, count = buffers->count;
	uint32_t argument = step->argument;

	buffers->limit = step->limit;
	switch (step->action) {
	case STEP_STRING:
		return add_string(draft, LABEL(ITEM_DATA, argument), address);
	case STEP_BITS:
		return add_bytes(draft, LABEL(ITEM_DATA, argument), address, (count + 7) / 8, step->limit);
	case STEP_STRINGS:
		return add_strings(draft, argument, buffers);
	case STEP_IOVEC:
		return add_buffers(draft, argument, buffers);
	case STEP_MESSAGE:
		return add_message(draft, argument, address, MSG_LEN, buffers);
	case STEP_MESSAGES:
		count = step->flags & STEP_COUNT_UP_TO_RESULT ? smaller(count, buffers->bytes) : count;
		return add_messages(draft, argument, address, count, buffers);
	}
	return 0;
}

/* Of an exit. Those of an entry have no condition. */
static __always_inline bool is_step_due(uint8_t flags, int64_t result)
{
	if (flags & STEP_IF_SUCCEEDED)
		return result >= 0;
	if (flags & STEP_IF_POSITIVE)
		return result > 0;
	return !(flags & STEP_IF_INTERRUPTED) || result == -EINTR || result == -ERESTART_RESTARTBLOCK;
}

/* The number of elements, or -1 if it cannot be read. */
static __always_inline int64_t count_of(const struct step *step, const struct argument_slots *arguments)
{
	uint64_t count = argument_at(arguments, step->count);
	uint32_t pointed_to;

	if (step->flags & STEP_COUNT_IS_FIXED)
		return step->count;
	if (step->flags & STEP_COUNT_IS_POINTED_TO)
		return bpf_probe_read_user(&pointed_to, sizeof(pointed_to), (void *)count)
			       ? -1
			       : (int64_t)pointed_to;
	return step->flags & STEP_COUNT_IS_INT ? (uint32_t)count : smaller(count, UINT32_MAX);
}

/* Returns the next step of the run, or 0. */
VERIFIED_ONCE int take_step(struct cpu_ring *ring, struct draft *draft,
			    const struct argument_slots *arguments, uint32_t index)
{
	const struct step *step = step_at(index);

	if (!ring || !draft || !arguments)
		return 0;

	uint64_t address = argument_at(arguments, step->argument);

	if (!address || !is_step_due(step->flags, draft->exit.result))
		return step->next;

	int64_t count = count_of(step, arguments);
	uint64_t most = step->flags & STEP_COUNT_UP_TO_RESULT && draft->head.type == RECORD_EXIT
				? draft->exit.result
				: UINT32_MAX;

	if (count < 0)
		return step->next;
	if (step->action == STEP_ARRAY) {
		copy_bytes(draft, LABEL(ITEM_DATA, step->argument), address,
			   smaller(count, most) * step->unit, step->limit);
	} else {
		ring->buffers.vector = address;
		ring->buffers.count = count;
		ring->buffers.bytes = most;
		add_compound(ring, draft, index);
	}
	return step->next;
}

/* @step is the first of a run, or 0. */
static __always_inline void take_steps(struct cpu_ring *ring, struct draft *draft,
				       const struct argument_slots *arguments, uint32_t step)
{
#pragma nounroll
	for (int i = 0; i < CALL_ARGUMENTS && step; i++)
		step = take_step(ring, draft, arguments, step);
}

/* The arguments of an entry, and what they point to or stand for. */
static __always_inline void add_inputs(struct cpu_ring *ring, struct draft *draft, struct task_struct *task,
				       const struct plan *plan)
{
	const struct argument_slots *arguments = (const struct argument_slots *)&draft->entry.arguments;

	read_arguments(task, plan, draft, &draft->entry.arguments);

	struct plan_runs runs = runs_of(plan, arguments);
	uint32_t descriptors = runs.descriptors;

#pragma nounroll
	for (int i = 0; i < CALL_ARGUMENTS && descriptors; i++)
		descriptors = add_descriptor(ring, draft, descriptors);
	if (!(plan->flags & PLAN_TAKES_BUFFER))
		take_steps(ring, draft, arguments, runs.entry);
	else if (arguments->slots[1])
		copy_bytes(draft, LABEL(ITEM_DATA, 1), arguments->slots[1], arguments->slots[2],
			   settings.buffer_limit);
}

static __always_inline void add_filled_buffer(struct draft *draft)
{
	void *registers = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
	struct pt_regs___arm64 *arm64 = registers;
	struct pt_regs___x86 *x86 = registers;
	uint64_t address = IS_ARM64 ? arm64->regs[1] : x86->si, room = IS_ARM64 ? arm64->regs[2] : x86->dx;

	if (address && draft->exit.result >= 0)
		copy_bytes(draft, LABEL(ITEM_DATA, 1), address, smaller(room, draft->exit.result),
			   settings.buffer_limit);
}

/* The outputs of an exit, and another try at the inputs if the entry @has_faults. */
VERIFIED_ONCE int add_outputs(struct cpu_ring *ring, struct draft *draft, uint32_t index, int has_faults)
{
	if (!ring || !draft)
		return 0;

	const struct plan *plan = plan_of(index, draft->head.flags & RECORD_IS_COMPAT);

	if ((plan->flags & PLAN_EXECUTES) && draft->exit.result == 0)
		return has_faults ? add_new_program(draft) : 0;
	read_arguments(bpf_get_current_task_btf(), plan, draft, &ring->arguments.given);

	struct plan_runs runs = runs_of(plan, &ring->arguments);

	take_steps(ring, draft, &ring->arguments, has_faults ? runs.entry : 0);
	take_steps(ring, draft, &ring->arguments, runs.exit);
	return 0;
}
