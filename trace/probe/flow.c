#include "probe/flow.h"

#include "base/bisect.h"
#include "probe/kernel_text.h"
#include "probe/relocations.h"

enum {
	/* Of indirect jumps times the places that they may lead to. An interpreter's loop has 100,000. */
	MOST_INDIRECT_EDGES = 1 << 20
};

struct edge {
	uint32_t from, to;
};

struct builder {
	struct probe_target *target;
	struct flow flow;
	VECTOR(struct instruction) instructions;
	VECTOR(struct edge) edges;
	bool *is_reached; /* by some edge */
};

uint32_t flow_find(const struct flow *flow, uint64_t address)
{
	uint32_t low = BISECT(i, 0, flow->count, flow->instructions[i].address < address);

	return low < flow->count && flow->instructions[low].address == address ? low : FLOW_NONE;
}

/* In a module, a jump to another section or to the kernel is still to be filled in. */
static void relocate(struct probe_target *target, struct instruction *instruction)
{
	unsigned size = target->machine->displacement_size;
	const struct relocation *relocation =
		instruction->size > size
			? relocation_at(target, instruction->address + (size ? instruction->size - size : 0))
			: NULL;

	if (relocation)
		instruction->destination = relocation->is_defined ? relocation->value + size : 0;
}

static bool decode_range(struct builder *builder, struct dwarves_range range)
{
	struct probe_target *target = builder->target;
	size_t size;
	const uint8_t *bytes = dwarves_file_bytes(target->info.file, range.start, &size);
	struct instruction instruction;

	if (!bytes || size < range.end - range.start)
		return false;
	for (uint64_t at = range.start; at < range.end; at += instruction.size) {
		if (!target->machine->decode((struct span){ bytes + (at - range.start), range.end - at }, at,
					     &instruction))
			return false;
		if (instruction.destination && target->info.kind == PROBE_MODULE)
			relocate(target, &instruction);
		if (!target_has_memory(target, vector_push(&builder->instructions, instruction)))
			return false;
	}
	return true;
}

static void add_edge(struct builder *builder, uint32_t from, uint32_t to)
{
	if (to == FLOW_NONE)
		return;
	builder->is_reached[to] = true;
	target_has_memory(builder->target,
			  vector_push(&builder->edges, (struct edge){ .from = from, .to = to }));
}

static void add_jumps(struct builder *builder)
{
	for (uint32_t i = 0; i < builder->flow.count; i++) {
		struct instruction *instruction = &builder->instructions.items[i];
		bool may_be_label =
			instruction->kind == INSTRUCTION_PADDING || instruction->kind == INSTRUCTION_JUMP;
		uint64_t label = may_be_label ? kernel_jump_label(builder->target, instruction->address) : 0;

		if (label) {
			instruction->kind = INSTRUCTION_BRANCH;
			instruction->destination = label;
		}
		if (instruction->kind == INSTRUCTION_JUMP || instruction->kind == INSTRUCTION_BRANCH)
			add_edge(builder, i, flow_find(&builder->flow, instruction->destination));
	}
}

static bool falls_through(const struct builder *builder, uint32_t index)
{
	const struct instruction *instruction = &builder->flow.instructions[index];

	if (index + 1 == builder->flow.count ||
	    instruction[1].address != instruction->address + instruction->size)
		return false;
	switch (instruction->kind) {
	case INSTRUCTION_PADDING:
		return builder->is_reached[index];
	case INSTRUCTION_TRAP:
		return builder->is_reached[index] && !builder->is_reached[index + 1] &&
		       builder->target->info.kind != PROBE_PROGRAM;
	default:
		return instruction->kind <= INSTRUCTION_BRANCH;
	}
}

/* A case that the one before it runs into is missed, but then it is reached from the jump all the same. */
static void add_indirect_jumps(struct builder *builder)
{
	const struct instruction *instructions = builder->flow.instructions;
	VECTOR(uint32_t) orphans = { 0 };
	size_t most = builder->edges.count + MOST_INDIRECT_EDGES;

	for (uint32_t i = 0; i < builder->flow.count; i++)
		if (!builder->is_reached[i] && instructions[i].kind != INSTRUCTION_PADDING &&
		    instructions[i].kind != INSTRUCTION_TRAP)
			target_has_memory(builder->target, vector_push(&orphans, i));
	for (uint32_t i = 0; i < builder->flow.count; i++)
		for (size_t j = 0; instructions[i].kind == INSTRUCTION_INDIRECT_JUMP && j < orphans.count &&
				   builder->edges.count < most;
		     j++)
			add_edge(builder, i, orphans.items[j]);
	vector_free(&orphans);
}

static struct flow_edges index_edges(struct builder *builder, bool is_backward)
{
	uint32_t *starts = target_alloc(builder->target, builder->flow.count + 2, sizeof(*starts));
	uint32_t *items = target_alloc(builder->target, builder->edges.count, sizeof(*items));
	const struct edge *edges = builder->edges.items;

	if (!starts || !items)
		return (struct flow_edges){ 0 };
	for (size_t i = 0; i < builder->edges.count; i++)
		starts[(is_backward ? edges[i].to : edges[i].from) + 2]++;
	for (uint32_t i = 2; i < builder->flow.count + 2; i++)
		starts[i] += starts[i - 1];
	for (size_t i = 0; i < builder->edges.count; i++)
		items[starts[(is_backward ? edges[i].to : edges[i].from) + 1]++] =
			is_backward ? edges[i].from : edges[i].to;
	return (struct flow_edges){ .starts = starts, .items = items };
}

static const struct flow *connect(struct builder *builder, uint64_t entry)
{
	struct probe_target *target = builder->target;
	struct flow *flow = &builder->flow;

	*flow = (struct flow){ .instructions = builder->instructions.items,
			       .count = builder->instructions.count };
	flow->entry = flow_find(flow, entry);
	if (flow->entry == FLOW_NONE)
		return NULL;
	builder->is_reached = calloc(flow->count, sizeof(bool));
	if (!target_has_memory(target, builder->is_reached))
		return NULL;
	builder->is_reached[flow->entry] = true;
	add_jumps(builder);
	for (uint32_t i = 0; i < flow->count; i++)
		if (falls_through(builder, i))
			add_edge(builder, i, i + 1);
	add_indirect_jumps(builder);
	flow->successors = index_edges(builder, false);
	flow->predecessors = index_edges(builder, true);
	flow->instructions =
		target_keep(target, flow->instructions, flow->count, sizeof(*flow->instructions));
	return target->error ? NULL : target_keep(target, flow, 1, sizeof(*flow));
}

const struct flow *flow_build(struct probe_target *target, const struct dwarves_range *ranges,
			      size_t range_count, uint64_t entry)
{
	struct builder builder = { .target = target };
	bool is_decoded = target->machine->decode;

	for (size_t i = 0; is_decoded && i < range_count; i++)
		is_decoded =
			(!i || ranges[i].start >= ranges[i - 1].end) && decode_range(&builder, ranges[i]);

	const struct flow *flow = is_decoded ? connect(&builder, entry) : NULL;

	free(builder.is_reached);
	vector_free(&builder.instructions);
	vector_free(&builder.edges);
	return flow;
}

bool flow_is_join(const struct flow *flow, uint32_t instruction)
{
	const struct flow_edges *edges = &flow->predecessors;
	bool is_run_into = instruction == flow->entry, is_jumped_to = false;

	for (uint32_t i = edges->starts[instruction]; i < edges->starts[instruction + 1]; i++) {
		is_run_into |= edges->items[i] + 1 == instruction;
		is_jumped_to |= edges->items[i] + 1 != instruction;
	}
	return is_run_into && is_jumped_to;
}

bool flow_walk_start(struct probe_target *target, const struct flow *flow, const struct flow_edges *edges,
		     struct flow_walk *walk)
{
	*walk = (struct flow_walk){ .edges = edges,
				    .pending = malloc(flow->count * sizeof(*walk->pending)),
				    .is_met = calloc(flow->count, sizeof(bool)) };
	return target_has_memory(target, walk->pending && walk->is_met);
}

void flow_walk_add(struct flow_walk *walk, uint32_t instruction)
{
	if (walk->is_met[instruction])
		return;
	walk->is_met[instruction] = true;
	walk->pending[walk->pending_count++] = instruction;
}

void flow_walk_add_neighbours(struct flow_walk *walk, uint32_t instruction)
{
	for (uint32_t i = walk->edges->starts[instruction]; i < walk->edges->starts[instruction + 1]; i++)
		flow_walk_add(walk, walk->edges->items[i]);
}

uint32_t flow_walk_next(struct flow_walk *walk)
{
	return walk->pending_count ? walk->pending[--walk->pending_count] : FLOW_NONE;
}

void flow_walk_end(struct flow_walk *walk)
{
	free(walk->pending);
	free(walk->is_met);
}
