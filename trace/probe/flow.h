/* The instructions of one copy of a function, and which can follow which. */
#pragma once

#include "probe/target.h"

#define FLOW_NONE UINT32_MAX

/* The neighbours of instruction i are items[starts[i]] up to items[starts[i + 1]]. */
struct flow_edges {
	const uint32_t *starts, *items;
};

struct flow {
	const struct instruction *instructions; /* by address */
	uint32_t count, entry;
	struct flow_edges successors, predecessors;
};

/*
 * @ranges are by address. NULL if the code cannot be decoded. An indirect jump is taken to lead wherever
 * nothing else does, as to the cases of a switch. The edges to exception handlers are not known.
 */
const struct flow *flow_build(struct probe_target *target, const struct dwarves_range *ranges,
			      size_t range_count, uint64_t entry);

/* The instruction that starts at @address, or FLOW_NONE. */
uint32_t flow_find(const struct flow *flow, uint64_t address);

static inline uint32_t flow_degree(const struct flow_edges *edges, uint32_t instruction)
{
	return edges->starts[instruction + 1] - edges->starts[instruction];
}

/* Whether @instruction is reached both from the one before it, or by the call, and by a jump. */
bool flow_is_join(const struct flow *flow, uint32_t instruction);

/* A search that meets each instruction once. */
struct flow_walk {
	const struct flow_edges *edges;
	uint32_t *pending, pending_count;
	bool *is_met;
};

/* False after a failure of the target. End the walk in either case. */
bool flow_walk_start(struct probe_target *target, const struct flow *flow, const struct flow_edges *edges,
		     struct flow_walk *walk);
void flow_walk_add(struct flow_walk *walk, uint32_t instruction);
void flow_walk_add_neighbours(struct flow_walk *walk, uint32_t instruction);
/* FLOW_NONE at the end. The walk goes on from it only if its neighbours are added. */
uint32_t flow_walk_next(struct flow_walk *walk);
void flow_walk_end(struct flow_walk *walk);
