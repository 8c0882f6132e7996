/*
 * The one program behind ctracer --record. It knows no struct and no function: `settings` tells it which
 * bytes to copy, and the cookie of a probe finds the row that tells it what to do there.
 *
 * The verifier knows the settings, so it sees each copy with a constant offset and size. Functions that are
 * not static are verified once, and not at each call. Every loop is unrolled: Linux 6.1 refuses one whose
 * back edge is a fall-through, and clang 14 lays some out so (test_recording_with_bpf).
 */
#include "bpf/probes.bpf.h"
#include "methods/record/tables.h"

/* From the kernel's preempt.h, poison.h and err.h. */
#define SERVING_SOFTIRQ 0x100
#define HARDIRQ_DEPTH(count) ((count) >> 16 & 0xf)
#define NMI_DEPTH(count) ((count) >> 20 & 0xf)
#define LIST_POISON1 0xdead000000000100
#define LIST_POISON2 0xdead000000000122
#define FIRST_ERROR_POINTER ((uint64_t)-4095)

#define MOST_CALLS_IN_FRAME 8

SETTINGS(struct record_settings);

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct site_row);
} rows SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, CONTROL_COUNT);
	__type(key, uint32_t);
	__type(value, uint64_t);
} control SEC(".maps");

struct call_key {
	uint64_t task, frame, method;
};

struct open_call {
	uint64_t object, entered, method;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, struct call_key);
	__type(value, struct open_call);
} kernel_calls SEC(".maps");

enum frame_status {
	FRAME_RUNS,
	FRAME_TAIL_CALLS, /* it is jumping to the method at `target` */
	FRAME_LOOPS,	  /* it is jumping to its own start */
	FRAME_HAS_LEFT,	  /* for `target`, which may be a method; the exits are written */
};

/* The calls of a program that share a stack frame: one, and those that it reached by tail calls. */
struct frame {
	uint64_t target;
	uint32_t return_address; /* its low half, which pointer authentication leaves alone */
	uint16_t status, count;
	struct open_call calls[MOST_CALLS_IN_FRAME];
};

/* An exception or a longjmp() abandons frames. They go when their place is used again, or by age. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1);
	__type(key, struct call_key);
	__type(value, struct frame);
} frames SEC(".maps");

static const struct frame empty_frame;

/* ---- Records ---- */

/* Nonzero after a fault, which leaves zeros. */
static __always_inline long fetch(void *copy, uint32_t size, uint64_t address)
{
	if (settings.is_program)
		return bpf_probe_read_user(copy, size, (void *)address);
	return bpf_probe_read_kernel(copy, size, (void *)address);
}

static __always_inline uint64_t fetch_word(uint64_t address)
{
	uint64_t word;

	fetch(&word, sizeof(word), address);
	return word;
}

/*
 * A node that does not point back ends the walk: the list is changing, or the bytes are no list at all. The
 * nodes of both kinds start with `next`, and go on with the address of the `next` that leads to them.
 */
__noinline int list_length(uint64_t head, uint32_t is_hlist)
{
	struct {
		uint64_t next, back;
	} node = { 0 };
	uint64_t previous = head, end = is_hlist ? 0 : head;

	if (is_hlist)
		fetch(&node.next, sizeof(node.next), head);
	else
		fetch(&node, sizeof(node), head);
	if (!node.next || (!is_hlist && (node.next == LIST_POISON1 || node.back == LIST_POISON2)))
		return 0;
#pragma unroll
	for (int length = 0; length < LONGEST_LIST; length++) {
		uint64_t address = node.next;

		if (address == end)
			return length;
		if (fetch(&node, sizeof(node), address) || node.back != previous)
			return BROKEN_LIST;
		previous = address;
	}
	return LONGEST_LIST;
}

/* A probe that is a breakpoint runs its handler as an NMI, so that level says nothing of the function. */
__noinline int current_context(void)
{
	uint64_t base = bpf_get_current_task();
	uint32_t count;

	if (settings.is_program)
		return CONTEXT_TASK;
	if (settings.preempt_count_place == PREEMPT_COUNT_UNKNOWN)
		return CONTEXT_UNKNOWN;
	if (settings.preempt_count_place == PREEMPT_COUNT_PER_CPU)
		base = fetch_word(settings.per_cpu_offsets + sizeof(uint64_t) * bpf_get_smp_processor_id());
	if (fetch(&count, sizeof(count), base + settings.preempt_count))
		return CONTEXT_UNKNOWN;
	if (HARDIRQ_DEPTH(count) > NMI_DEPTH(count))
		return CONTEXT_HARDIRQ;
	return count & SERVING_SOFTIRQ ? CONTEXT_SOFTIRQ : CONTEXT_TASK;
}

static __always_inline enum record_pointer collect(uint64_t object, uint8_t *state)
{
	long faults = 0;

	if (!object)
		return POINTER_NULL;
	if (object >= FIRST_ERROR_POINTER)
		return POINTER_BAD;
#pragma unroll
	for (uint32_t i = 0; i < MOST_RANGES; i++) {
		if (i >= settings.range_count)
			break;

		uint32_t size = settings.ranges[i].size;

		faults |= fetch(state, size, object + settings.ranges[i].source);
		state += size;
	}
	if (faults)
		return POINTER_BAD;
#pragma unroll
	for (uint32_t i = 0; i < MOST_LISTS; i++) {
		if (i >= settings.list_count)
			break;
		*state++ = list_length(object + settings.lists[i].source, settings.lists[i].is_hlist);
	}
	return POINTER_OK;
}

/* An object that the program has not touched yet, as a static one at its first call, has no page to read. */
__noinline int bring_pages_in(uint64_t object)
{
	uint8_t byte;

	if (!settings.may_sleep)
		return 0;
#pragma unroll
	for (uint32_t i = 0; i < MOST_RANGES; i++) {
		if (i >= settings.range_count)
			break;

		uint64_t start = object + settings.ranges[i].source;

		bpf_copy_from_user(&byte, 1, (void *)start);
		bpf_copy_from_user(&byte, 1, (void *)(start + settings.ranges[i].size - 1));
	}
	return 0;
}

/* Returns the time. It is read after the reservation, so that a loss lies between its neighbours' times. */
__noinline long write_record(uint32_t flags, uint32_t method, uint64_t object, uint64_t entered,
			     uint64_t result)
{
	struct call_record *record = ring_reserve(settings.record_size);
	uint64_t now = bpf_ktime_get_ns();

	if (!record)
		return (long)now;

	uint64_t ids = current_ids();

	record->header.kind = flags;
	record->time = now;
	record->entered = flags & RECORD_EXIT ? entered : now;
	record->object = object;
	record->result = result;
	record->thread = ids;
	record->process = settings.is_program ? ids >> 32 : 0;
	record->method = method;
	record->cpu = bpf_get_smp_processor_id();
	record->context = current_context();
	bpf_get_current_comm(record->comm, sizeof(record->comm));
	record->pointer = collect(object, record->state);
	ring_submit(record);
	return (long)now;
}

static __always_inline bool is_recording(void)
{
	uint64_t *value = bpf_map_lookup_elem(&control, &(uint32_t){ CONTROL_IS_RECORDING });

	return value && *value;
}

static __always_inline void count_untracked_call(void)
{
	uint64_t *count = bpf_map_lookup_elem(&control, &(uint32_t){ CONTROL_UNTRACKED_CALLS });

	if (count)
		__sync_fetch_and_add(count, 1);
}

static __always_inline struct open_call open_call(void *registers, const struct site_row *row, uint32_t flags)
{
	struct open_call call = { .method = row->method };

	if (row->argument_register == NO_REGISTER)
		call.object = fetch_word(probe_frame(registers, false) + row->argument_offset);
	else
		call.object = probe_register(registers, row->argument_register);
	if (settings.may_sleep && call.object)
		bring_pages_in(call.object);
	call.entered = write_record(flags, row->method, call.object, 0, 0);
	return call;
}

/* ---- The kernel ---- */

static __always_inline void in_kernel(void *registers, const struct site_row *row, bool is_return)
{
	struct call_key key = { .task = bpf_get_current_task(),
				.frame = probe_frame(registers, is_return),
				.method = row->method };

	if (is_return) {
		struct open_call *call = bpf_map_lookup_elem(&kernel_calls, &key);

		if (!call)
			return;
		write_record(RECORD_EXIT, row->method, call->object, call->entered,
			     probe_register(registers, settings.result_register));
		bpf_map_delete_elem(&kernel_calls, &key);
		return;
	}

	/* The recorder's own work is left out, but not the interrupts that happen to land on it. */
	int context = is_followed() ? CONTEXT_SOFTIRQ : current_context();

	if (!is_recording() || context == CONTEXT_TASK || context == CONTEXT_UNKNOWN)
		return;

	struct open_call call = open_call(registers, row, 0);

	if (bpf_map_update_elem(&kernel_calls, &key, &call, BPF_ANY))
		count_untracked_call();
}

/* ---- Programs ---- */

static __always_inline void write_exits(const struct frame *frame, uint32_t flags, uint64_t result)
{
#pragma unroll
	for (int i = MOST_CALLS_IN_FRAME - 1; i >= 0; i--) {
		const struct open_call *call = &frame->calls[i];

		if (i >= frame->count)
			continue;
		write_record(RECORD_EXIT | flags, call->method, call->object, call->entered, result);
		flags |= RECORD_SAME_JUMP;
	}
}

/* Returns whether the call now has a frame. @start is the method's, where the program has it. */
static __always_inline bool enter(void *registers, const struct site_row *row, const struct call_key *key,
				  struct frame *frame, uint64_t start, uint32_t return_address)
{
	bool is_jump = frame && frame->status != FRAME_RUNS && frame->target == start;
	uint32_t flags = is_jump && frame->status == FRAME_HAS_LEFT ? RECORD_RESUMES : 0;

	if (is_jump && frame->status == FRAME_LOOPS) {
		frame->status = FRAME_RUNS;
		return true;
	}
	/* Tail calls can go on for ever, as in a state machine. */
	if (is_jump && frame->count >= MOST_CALLS_IN_FRAME) {
		if (!flags)
			write_exits(frame, RECORD_NO_RESULT, 0);
		is_jump = false;
		flags = 0;
	}

	struct open_call call = open_call(registers, row, flags);

	if (!frame) {
		bpf_map_update_elem(&frames, key, &empty_frame, BPF_ANY);
		frame = bpf_map_lookup_elem(&frames, key);
	}
	if (!frame) {
		count_untracked_call();
		return false;
	}

	uint32_t index = is_jump ? frame->count : 0;

	OPAQUE(index);
	frame->calls[index % MOST_CALLS_IN_FRAME] = call;
	frame->count = index + 1;
	frame->status = FRAME_RUNS;
	frame->return_address = return_address;
	return true;
}

static __always_inline void jump_indirectly(void *registers, const struct site_row *row, struct frame *frame,
					    uint64_t load_bias)
{
	const struct jump_operand *operand = &row->operand;
	uint64_t target = operand->displacement;

	if (operand->base != NO_REGISTER)
		target += probe_register(registers, operand->base);
	if (operand->index != NO_REGISTER)
		target += probe_register(registers, operand->index) * operand->scale;
	if (operand->loads)
		target = fetch_word(target);

	uint64_t linked = target - load_bias;

	/* A switch statement. */
	if ((linked > row->own_code[0].start && linked < row->own_code[0].end) ||
	    (linked >= row->own_code[1].start && linked < row->own_code[1].end))
		return;
	write_exits(frame, RECORD_NO_RESULT | RECORD_PROVISIONAL, 0);
	frame->status = FRAME_HAS_LEFT;
	frame->target = target;
}

static __always_inline struct frame *frame_at(const struct call_key *key, uint32_t return_address)
{
	struct frame *frame = bpf_map_lookup_elem(&frames, key);

	return frame && frame->return_address == return_address ? frame : NULL;
}

static __always_inline void in_program(void *registers, const struct site_row *row)
{
	if (!is_followed() || !is_recording())
		return;

	struct call_key key = { .task = bpf_get_current_task(), .frame = probe_frame(registers, false) };
	uint64_t load_bias = probe_register(registers, settings.ip_register) - row->address;
	uint32_t return_address = settings.link_register == NO_REGISTER
					  ? fetch_word(key.frame)
					  : probe_register(registers, settings.link_register);
	struct frame *frame = frame_at(&key, return_address);

	if ((row->actions & SITE_NOT_TAKEN) && frame && frame->status != FRAME_HAS_LEFT)
		frame->status = FRAME_RUNS;
	if (row->actions & SITE_ENTRY) {
		if (!enter(registers, row, &key, frame, row->method_start + load_bias, return_address))
			return;
		frame = frame_at(&key, return_address);
	}
	if (!frame || frame->status == FRAME_HAS_LEFT)
		return;
	if (row->actions & (SITE_RETURN | SITE_OUT_OF_SIGHT)) {
		write_exits(frame, row->actions & SITE_RETURN ? 0 : RECORD_NO_RESULT,
			    probe_register(registers, settings.result_register));
		bpf_map_delete_elem(&frames, &key);
	} else if (row->actions & (SITE_TAIL_CALL | SITE_LOOP)) {
		frame->status = row->actions & SITE_LOOP ? FRAME_LOOPS : FRAME_TAIL_CALLS;
		frame->target = row->target + load_bias;
	} else if (row->actions & SITE_INDIRECT) {
		jump_indirectly(registers, row, frame, load_bias);
	}
}

static __noinline int on_probe(void *registers, uint64_t cookie, bool is_return)
{
	const struct site_row *row = bpf_map_lookup_elem(&rows, &(uint32_t){ cookie });

	if (row && settings.is_program)
		in_program(registers, row);
	else if (row)
		in_kernel(registers, row, is_return);
	return 0;
}

PROBE_PROGRAMS(on_probe)
