/*
 * With a filter on results or durations, an entry waits in a stash until its exit decides. One that finds
 * its slot taken, or is too long, is recorded as usual, and the reader filters it.
 */
#pragma once

#include "syscall/kernel/rings.bpf.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, 4);
	__uint(value_size, sizeof(struct stash));
} stashes SEC(".maps");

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
	if (!acquire(ring, settings.fill_for_entry)) {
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
	if (is_wanted && acquire(ring, settings.fill_for_entry)) {
		commit_copy(ring, &stash->head, STASH_SIZE);
		release(ring);
		phase = PHASE_RECORDED;
	} else if (is_wanted) {
		count_loss(ring, &ring->lost_calls, time);
	}
	stash_free(stash);
	return phase;
}
