/*
 * Each CPU writes its records in place, into a ring of its own that the reader has mapped. That takes no
 * lock, no helper and no copy, and records may have any size. The kernel's ring buffer, which all CPUs share,
 * serves only to wake the reader.
 */
#pragma once

#include "syscall/kernel/targets.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, 1 << 10); /* BPF_F_MMAPABLE */
	__uint(max_entries, 1);
	__uint(key_size, 4);
	__uint(value_size, sizeof(struct cpu_ring)); /* the loader adds the room for records */
} cpu_rings SEC(".maps");

static __always_inline struct cpu_ring *own_ring(void)
{
	uint32_t cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&cpu_rings, &cpu);
}

static __always_inline struct draft *next_draft(struct cpu_ring *ring)
{
	struct draft *draft = (struct draft *)((uint8_t *)(ring + 1) + (ring->head & settings.ring_mask));

	/* Or clang adds the offset again for each member, since an instruction has only 16 bits for it. */
	OPAQUE(draft);
	return draft;
}

/* The start of an entry or an exit, in three stores. */
static __always_inline void start_call_record(struct draft *draft, struct record head, int32_t number)
{
	uint64_t *words = (uint64_t *)draft;

	words[0] = head.size | head.type << 16 | (uint64_t)head.flags << 24 | (uint64_t)head.thread << 32;
	words[1] = head.time;
	words[2] = (uint32_t)number;
	asm volatile("" ::: "memory");
}

/* The record must be visible before the head. x86 keeps stores in order by itself. */
static __always_inline void publish(struct cpu_ring *ring, uint64_t head)
{
	asm volatile("" ::: "memory");
	if (IS_ARM64)
		__sync_lock_test_and_set(&ring->head, head);
	else
		*(volatile uint64_t *)&ring->head = head;
}

VERIFIED_ONCE int publish_and_wake(struct cpu_ring *own, uint64_t head)
{
	uint64_t nothing = 0;

	if (!own)
		return 0;
	if ((own->head ^ head) >= settings.ring_size)
		own->overhang = head & settings.ring_mask;
	publish(own, head);
	bpf_ringbuf_output(&ring, &nothing, sizeof(nothing), BPF_RB_FORCE_WAKEUP);
	return 0;
}

static __always_inline void commit(struct cpu_ring *ring, uint64_t size)
{
	uint64_t head = ring->head + size;
	bool ends_a_quarter = (ring->head ^ head) >= settings.ring_size / 4;

	if (ends_a_quarter)
		publish_and_wake(ring, head);
	else
		publish(ring, head);
}

/*
 * Fails if more than @most_fill bytes wait. The user of a ring has it alone, even on a kernel that lets these
 * programs be preempted.
 */
static __always_inline bool acquire(struct cpu_ring *ring, uint64_t most_fill)
{
	if (ring->is_busy || ring->head - *(volatile uint64_t *)&ring->tail > most_fill)
		return false;
	*(volatile uint32_t *)&ring->is_busy = true;
	return true;
}

static __always_inline void release(struct cpu_ring *ring)
{
	*(volatile uint32_t *)&ring->is_busy = false;
}

static __always_inline void count_loss(struct cpu_ring *ring, uint64_t *counter, uint64_t time)
{
	if (!ring->first_loss_time)
		ring->first_loss_time = time;
	++*counter;
	ring->thread = 0;
}

/* Write what the reader must know before the current thread's next record. */
VERIFIED_ONCE int announce(uint8_t *state, uint64_t time)
{
	struct cpu_ring *ring = own_ring();

	if (!ring || !state)
		return 0;
	*state |= THREAD_IS_ANNOUNCED;
	if (ring->first_loss_time) {
		*(struct loss_record *)next_draft(ring) = (struct loss_record){
			.head = { sizeof(struct loss_record), RECORD_LOSS, .time = ring->first_loss_time },
			.calls = ring->lost_calls,
			.results = ring->lost_results,
		};
		ring->first_loss_time = 0;
		commit(ring, sizeof(struct loss_record));
	}

	struct thread_record *record = (struct thread_record *)next_draft(ring);
	const uint64_t *comm = (const uint64_t *)bpf_get_current_task_btf()->comm;

	ring->thread = bpf_get_current_pid_tgid();
	record->head = (struct record){ sizeof(*record), RECORD_THREAD, 0, ring->thread, time };
	record->tid = visible_id(false);
	record->pid = visible_id(true);
	record->uid = bpf_get_current_uid_gid();
	record->unused = 0;
	((uint64_t *)record->comm)[0] = ring->comm[0] = comm[0];
	((uint64_t *)record->comm)[1] = ring->comm[1] = comm[1];
	commit(ring, sizeof(*record));
	return 0;
}

static __always_inline bool is_news(const struct cpu_ring *ring, uint32_t thread, const uint8_t *state)
{
	return ring->thread != thread || !(*state & THREAD_IS_ANNOUNCED);
}
