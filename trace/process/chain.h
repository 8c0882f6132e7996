/* Call chains: those that the kernel recorded, and those that libdw unwinds from a copy of the stack. */
#pragma once

#include "base/vector.h"
#include "perf/registers.h"
#include "process/system.h"

/* Start with a zeroed one, use it for any number of samples, and free `frames`. */
struct chain {
	/* The innermost first. A caller is located at its return address less 1, which is inside the call. */
	VECTOR(struct location) frames;
	bool is_cut; /* unwinding ended before the outermost frame: the copy was too short, or a file missing
		      */
};

/*
 * Replace @chain by that of @sample, from its `chain`, and from its `stack` and `user_registers` where the
 * chain has no user part. Without either, the ip is the only frame. @machine is an EM_ value.
 */
struct dwarves_error *chain_walk(struct system *system, const struct address_space *space,
				 const struct perf_sample *sample, unsigned machine, struct chain *chain);

/* Append one frame, as from a BPF stack map. */
struct dwarves_error *chain_add(struct system *system, const struct address_space *space, uint64_t address,
				bool is_return_address, struct chain *chain);

/* Append the frames of @stack, which is a copy from the stack pointer of @registers up. */
struct dwarves_error *chain_unwind(struct system *system, const struct address_space *space,
				   const struct registers *registers, struct span stack, struct chain *chain);
