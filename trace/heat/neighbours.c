/* The accesses that run together with an instruction. A timer sees only those of them that stall. */
#include "heat/code.h"

enum {
	/* In instructions. A longer one, such as an interpreter's, runs only a small part of itself each
	 * time. */
	LONGEST_LOOP = 600,
	MOST_DOMINATORS = 8,
};

struct neighbourhood {
	uint32_t header; /* of the innermost loop that has the block, or NO_INDEX */
	uint32_t mark;
	uint32_t branch; /* see struct heat_neighbours */
	struct heat_neighbours *answer;
};

typedef VECTOR(uint32_t) block_list;

/* List the natural loop of @header, if it has one and that is short enough. False when out of memory. */
static bool find_loop(struct flow_graph *flow, uint32_t header, block_list *loop)
{
	uint32_t length = 0;
	bool has_back_edge = false;

	loop->count = 0;
	flow->neighbourhoods[header].mark = header + 1;
	if (!vector_push(loop, header))
		return false;
	for (size_t i = 0; i < loop->count && length <= LONGEST_LOOP; i++) {
		const struct block *block = &flow->blocks.items[loop->items[i]];

		length += block->end_step - block->first_step;
		for (uint32_t j = 0; j < block->predecessor_count; j++) {
			uint32_t from = predecessors_of(flow, block)[j];

			if (!flow_dominates(flow, header, from))
				continue;
			has_back_edge = true;
			if (flow->neighbourhoods[from].mark != header + 1 && !vector_push(loop, from))
				return false;
			flow->neighbourhoods[from].mark = header + 1;
		}
	}
	if (!has_back_edge || length > LONGEST_LOOP)
		loop->count = 0;
	return true;
}

static bool find_loops(struct flow_graph *flow)
{
	block_list loop = { 0 };
	bool is_whole = true;

	flow->neighbourhoods = arena_zalloc(&flow->arena, flow->blocks.count * sizeof(*flow->neighbourhoods));
	if (!flow->neighbourhoods)
		return false;
	for (size_t i = 0; i < flow->blocks.count; i++)
		flow->neighbourhoods[i].header = NO_INDEX;
	/* An inner loop's header comes later, and takes its blocks from the outer one. */
	for (size_t i = 0; is_whole && i < flow->blocks.count; i++) {
		is_whole = find_loop(flow, flow->order[i], &loop);
		for (size_t j = 0; j < loop.count; j++)
			flow->neighbourhoods[loop.items[j]].header = flow->order[i];
	}
	vector_free(&loop);
	return is_whole;
}

/* Outside loops, the nearest dominators have run whenever a block runs. */
static bool runs_with(const struct flow_graph *flow, uint32_t block, uint32_t other)
{
	uint32_t header = flow->neighbourhoods[block].header;

	if (flow->neighbourhoods[other].header != header)
		return false;
	if (header != NO_INDEX)
		return true;
	for (unsigned i = 0; i < MOST_DOMINATORS && block != other && block != NO_INDEX; i++)
		block = flow->blocks.items[block].dominator;
	return block == other;
}

static bool runs_in_every_round(const struct flow_graph *flow, uint32_t header, uint32_t block)
{
	const struct block *head = &flow->blocks.items[header];

	for (uint32_t i = 0; i < head->predecessor_count; i++) {
		uint32_t from = predecessors_of(flow, head)[i];

		if (flow_dominates(flow, header, from) && !flow_dominates(flow, block, from))
			return false;
	}
	return true;
}

/* Number the branches of the loop of @header, which may be NO_INDEX. False when out of memory. */
static bool find_branches(struct flow_graph *flow, uint32_t header, struct heat_neighbours *answer)
{
	block_list parents = { 0 };
	bool is_whole = vector_push(&parents, 0);

	for (size_t i = 0; is_whole && header != NO_INDEX && i < flow->blocks.count; i++) {
		uint32_t block = flow->order[i], above = flow->blocks.items[block].dominator;

		if (flow->neighbourhoods[block].header != header || runs_in_every_round(flow, header, block))
			continue;
		while (above != NO_INDEX && flow->neighbourhoods[above].header != header)
			above = flow->blocks.items[above].dominator;
		flow->neighbourhoods[block].branch = parents.count;
		is_whole = vector_push(&parents, above == NO_INDEX ? 0 : flow->neighbourhoods[above].branch);
	}
	answer->branch_count = parents.count;
	if (is_whole)
		answer->parents = arena_copy(&flow->arena, parents.items, parents.count * sizeof(uint32_t));
	vector_free(&parents);
	return answer->parents;
}

static bool place_in_branches(struct flow_graph *flow, struct heat_neighbours *answer)
{
	uint32_t *branches = arena_zalloc(&flow->arena, (answer->together_count + 1) * sizeof(*branches));

	for (size_t i = 0; branches && i < answer->together_count; i++) {
		uint32_t step = flow_step_at(flow, answer->together[i]->address);

		branches[i] = flow->neighbourhoods[flow->steps.items[step].block].branch;
	}
	answer->branches = branches;
	return branches;
}

static struct heat_neighbours *gather(struct heat_code *code, struct flow_graph *flow, uint32_t block)
{
	VECTOR(const struct heat_access *) found = { 0 };
	struct instruction instruction;
	bool is_whole = true;
	size_t members = 0;

	for (uint32_t i = 0; i < flow->blocks.count; i++) {
		const struct block *other = &flow->blocks.items[i];

		if (!runs_with(flow, block, i))
			continue;
		for (uint32_t step = other->first_step; is_whole && step < other->end_step; step++)
			if (flow->steps.items[step].access &&
			    flow_decode(flow->image, flow->steps.items[step].address, &instruction))
				is_whole = vector_push(&found, code_access(code, &instruction));
	}
	code_resolve(code);
	for (size_t i = 0; i < found.count; i++)
		if (found.items[i]->outcome == HEAT_MEMBER)
			found.items[members++] = found.items[i];
	found.count = members;
	/* Even an empty list has an address of its own. */
	is_whole = is_whole && vector_push(&found, NULL);

	struct heat_neighbours answer = {
		.together =
			is_whole ? arena_copy(&flow->arena, found.items, found.count * sizeof(*found.items))
				 : NULL,
		.together_count = found.count - 1,
		.is_loop = flow->neighbourhoods[block].header != NO_INDEX,
	};

	vector_free(&found);
	is_whole = answer.together && find_branches(flow, flow->neighbourhoods[block].header, &answer) &&
		   place_in_branches(flow, &answer);
	return is_whole ? arena_copy(&flow->arena, &answer, sizeof(answer)) : NULL;
}

struct dwarves_error *heat_code_neighbours(struct heat_code *code, uint64_t address,
					   struct heat_neighbours *out)
{
	struct flow_graph *flow = code_flow_at(code, address);
	uint32_t step = flow ? flow_step_at(flow, address) : NO_INDEX;

	*out = (struct heat_neighbours){ .together = NULL };
	if (step == NO_INDEX || !types_check(flow->types, flow->neighbourhoods || find_loops(flow)))
		return types_error(code->image.types);

	uint32_t block = flow->steps.items[step].block, header = flow->neighbourhoods[block].header;
	struct neighbourhood *shared = &flow->neighbourhoods[header == NO_INDEX ? block : header];

	shared->answer = shared->answer ?: gather(code, flow, block);
	if (types_check(flow->types, shared->answer))
		*out = *shared->answer;
	out->branch = flow->neighbourhoods[block].branch;
	return types_error(flow->types);
}
