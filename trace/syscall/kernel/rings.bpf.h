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

/* For a record, and those that may have to come before it. */
#define ROOM_FOR_EXIT (DRAFT_SIZE + sizeof(struct loss_record) + sizeof(struct thread_record) + STASH_SIZE)
/* New calls are dropped first, so that those which have begun keep their results. */
#define ROOM_FOR_ENTRY (ROOM_FOR_EXIT + settings.ring_size / 8)

static __always_inline struct cpu_ring *own_ring(void)
{
	uint32_t cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&cpu_rings, &cpu);
}

static __always_inline struct draft *next_draft(struct cpu_ring *ring)
{
	return (struct draft *)((uint8_t *)(ring + 1) + (ring->head & (settings.ring_size - 1)));
}

VERIFIED_ONCE int wake_reader(void)
{
	uint64_t nothing = 0;

	bpf_ringbuf_output(&ring, &nothing, sizeof(nothing), BPF_RB_FORCE_WAKEUP);
	return 0;
}

static __always_inline void commit(struct cpu_ring *ring, uint64_t size)
{
	uint64_t old_head = ring->head, head = old_head + size;
	bool ends_a_quarter = (old_head ^ head) >= settings.ring_size / 4;

	if (ends_a_quarter && (old_head ^ head) >= settings.ring_size)
		ring->overhang = head & (settings.ring_size - 1);
	/* The record must be visible before the head. x86 keeps stores in order by itself. */
	asm volatile("" ::: "memory");
	if (settings.is_arm64)
		__sync_lock_test_and_set(&ring->head, head);
	else
		*(volatile uint64_t *)&ring->head = head;
	if (ends_a_quarter)
		wake_reader();
}

/* The user of a ring has it alone, even on a kernel that lets these programs be preempted. */
static __always_inline bool acquire(struct cpu_ring *ring, uint64_t room)
{
	if (ring->is_busy || ring->head - *(volatile uint64_t *)&ring->tail + room > settings.ring_size)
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
}

/* Write what the reader must know before the current thread's next record. */
VERIFIED_ONCE int announce(uint64_t time)
{
	struct cpu_ring *ring = own_ring();

	if (!ring)
		return 0;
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

static __always_inline void announce_if_needed(struct cpu_ring *ring, uint32_t thread, uint8_t *state,
					       bool is_renamed, uint64_t time)
{
	if (is_renamed || ring->thread != thread || ring->first_loss_time ||
	    !(*state & THREAD_IS_ANNOUNCED)) {
		announce(time);
		*state |= THREAD_IS_ANNOUNCED;
	}
}
