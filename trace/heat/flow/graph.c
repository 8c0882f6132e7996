/* Basic blocks, their edges and their dominators. */
#include "heat/flow/builder.h"
#include "heat/image/globals.h"

typedef VECTOR(struct edge) edge_list;

static bool jumps_directly(const struct instruction *instruction)
{
	return instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP;
}

void mark_targets(struct builder *builder)
{
	struct step *steps = builder->flow->steps.items;

	for (size_t i = 0; i < builder->code.count; i++) {
		const struct instruction *instruction = &builder->code.items[i];
		uint32_t target = jumps_directly(instruction)
					  ? flow_step_at(builder->flow, instruction->target)
					  : NO_INDEX;

		if (target != NO_INDEX)
			steps[target].is_target = true;
	}
	for (size_t i = 0; i < builder->hubs.count; i++)
		for (size_t j = 0; j < builder->hubs.items[i].targets.count; j++)
			steps[builder->hubs.items[i].targets.items[j]].is_target = true;
}

static bool runs_into_next(struct builder *builder, uint32_t index)
{
	const struct step *step = &builder->flow->steps.items[index], *next = step + 1;
	uint64_t callee = builder->code.items[index].target;

	if (index + 1 == builder->code.count || next->address != step->address + step->length)
		return false;
	/* After a call that does not return comes unrelated code, which would be taken for a join. */
	if (step->flow == FLOW_CALL)
		return !callee || !(next->is_target || (next->traits & TRAIT_PADDING)) ||
		       !function_never_returns(builder->flow->image, callee);
	return step->flow == FLOW_NEXT || step->flow == FLOW_BRANCH;
}

static bool make_blocks(struct builder *builder, edge_list *edges)
{
	struct flow_graph *flow = builder->flow;
	struct step *steps = flow->steps.items;
	bool is_entered = false;

	for (uint32_t i = 0; i < flow->steps.count; i++) {
		uint32_t count = flow->blocks.count;

		if (!is_entered || steps[i].is_target || i == builder->entry_step ||
		    steps[i - 1].flow == FLOW_BRANCH) {
			if (is_entered &&
			    !vector_push(edges, (struct edge){ .from = count - 1, .to = count }))
				return false;
			if (!vector_push(&flow->blocks, (struct block){ .first_step = i }))
				return false;
		}
		steps[i].block = flow->blocks.count - 1;
		flow->blocks.items[steps[i].block].end_step = i + 1;
		is_entered = runs_into_next(builder, i);
	}
	for (uint32_t i = 0; i < flow->steps.count; i++) {
		const struct instruction *instruction = &builder->code.items[i];
		uint32_t target =
			jumps_directly(instruction) ? flow_step_at(flow, instruction->target) : NO_INDEX;

		if (target != NO_INDEX &&
		    !vector_push(edges, (struct edge){ .from = steps[i].block, .to = steps[target].block }))
			return false;
	}
	return true;
}

static bool is_padding(const struct flow_graph *flow, const struct block *block)
{
	for (uint32_t i = block->first_step; i < block->end_step; i++)
		if (!(flow->steps.items[i].traits & TRAIT_PADDING))
			return false;
	return true;
}

/* Give the hubs whose tables were read a block each, and all the others one that leads to every orphan. */
static bool add_hubs(struct builder *builder, edge_list *edges)
{
	struct flow_graph *flow = builder->flow;
	const struct step *steps = flow->steps.items;
	uint32_t code_blocks = flow->blocks.count, fallback = NO_INDEX;
	bool is_whole = true;

	for (size_t i = 0; is_whole && i < builder->hubs.count; i++) {
		const struct hub *hub = &builder->hubs.items[i];
		uint32_t block = hub->targets.count || fallback == NO_INDEX ? flow->blocks.count : fallback;

		if (!hub->targets.count)
			fallback = block;
		is_whole = block < flow->blocks.count ||
			   vector_push(&flow->blocks, (struct block){ .first_step = 0 });
		for (size_t j = 0; is_whole && j < hub->jumps.count; j++)
			is_whole = vector_push(edges, (struct edge){ .from = steps[hub->jumps.items[j]].block,
								     .to = block });
		for (size_t j = 0; is_whole && j < hub->targets.count; j++)
			is_whole =
				vector_push(edges, (struct edge){ .from = block,
								  .to = steps[hub->targets.items[j]].block });
	}
	if (!is_whole || fallback == NO_INDEX)
		return is_whole;

	bool *is_entered = builder_allocate(builder, flow->blocks.count, sizeof(bool));

	if (!is_entered)
		return false;
	is_entered[steps[builder->entry_step].block] = true;
	for (size_t i = 0; i < edges->count; i++)
		is_entered[edges->items[i].to] = true;
	for (uint32_t i = 0; is_whole && i < code_blocks; i++)
		if (!is_entered[i] && !is_padding(flow, &flow->blocks.items[i]))
			is_whole = vector_push(edges, (struct edge){ .from = fallback, .to = i });
	return is_whole;
}

static int compare_edges(const void *left, const void *right)
{
	const struct edge *a = left, *b = right;

	return COMPARE(a->from, b->from) ?: COMPARE(a->to, b->to);
}

/* Fill in flow.edges from those of @edges, which are sorted, that stay within one of @regions. */
static void index_edges(struct flow_graph *flow, const edge_list *edges, const uint32_t *regions)
{
	struct block *blocks = flow->blocks.items;
	uint32_t used = 0;

	for (size_t i = 0; i < flow->blocks.count; i++)
		blocks[i].predecessor_count = blocks[i].successor_count = 0;
	for (size_t i = 0; i < edges->count; i++) {
		const struct edge *edge = &edges->items[i];

		if (regions[edge->from] != regions[edge->to] || (i && !compare_edges(edge - 1, edge)))
			continue;
		if (!blocks[edge->from].successor_count++)
			blocks[edge->from].first_successor = used;
		flow->edges[used++] = edge->to;
		blocks[edge->to].predecessor_count++;
	}
	for (size_t i = 0; i < flow->blocks.count; i++) {
		blocks[i].first_predecessor = used;
		used += blocks[i].predecessor_count;
		blocks[i].predecessor_count = 0;
	}
	for (uint32_t i = 0; i < flow->blocks.count; i++) {
		for (uint32_t j = 0; j < blocks[i].successor_count; j++) {
			struct block *successor = &blocks[successors_of(flow, &blocks[i])[j]];

			flow->edges[successor->first_predecessor + successor->predecessor_count++] = i;
		}
	}
}

struct search {
	uint32_t *regions; /* for each block, one more than the root that it was reached from */
	struct edge *path; /* blocks, each with the number of successors that it has tried */
	uint32_t ordered;
};

static void order_region(struct flow_graph *flow, struct search *search, uint32_t root)
{
	uint32_t depth = 0, first = search->ordered;

	if (search->regions[root])
		return;
	search->regions[root] = root + 1;
	search->path[depth++] = (struct edge){ .from = root };
	while (depth) {
		struct edge *top = &search->path[depth - 1];
		const struct block *block = &flow->blocks.items[top->from];

		if (top->to == block->successor_count) {
			flow->order[search->ordered++] = search->path[--depth].from;
			continue;
		}

		uint32_t next = successors_of(flow, block)[top->to++];

		if (!search->regions[next]) {
			search->regions[next] = root + 1;
			search->path[depth++] = (struct edge){ .from = next };
		}
	}
	for (uint32_t low = first, high = search->ordered - 1; low < high; low++, high--) {
		uint32_t swapped = flow->order[low];

		flow->order[low] = flow->order[high];
		flow->order[high] = swapped;
	}
}

/*
 * Code that we see no way to, such as a landing pad or the kernel's patched-in branches, is a region of its
 * own. Its edges into the rest are dropped, since nothing is known of the values that they bring.
 */
static bool order_blocks(struct builder *builder, edge_list *edges)
{
	struct flow_graph *flow = builder->flow;
	uint32_t count = flow->blocks.count;
	struct search search = { .regions = builder_allocate(builder, count, sizeof(*search.regions)),
				 .path = builder_allocate(builder, count, sizeof(*search.path)) };

	flow->edges = arena_alloc(&flow->arena, (2 * edges->count + 1) * sizeof(*flow->edges));
	flow->order = arena_alloc(&flow->arena, count * sizeof(*flow->order));
	if (!search.regions || !search.path || !flow->edges || !flow->order)
		return false;
	vector_sort(edges, compare_edges);
	index_edges(flow, edges, search.regions);
	order_region(flow, &search, flow->steps.items[builder->entry_step].block);
	for (uint32_t i = 0; i < count; i++)
		if (!flow->blocks.items[i].predecessor_count)
			order_region(flow, &search, i);
	for (uint32_t i = 0; i < count; i++)
		order_region(flow, &search, i);
	index_edges(flow, edges, search.regions);
	for (uint32_t i = 0; i < count; i++) {
		flow->blocks.items[flow->order[i]].order = i;
		flow->blocks.items[i].dominator = search.regions[i] == i + 1 ? i : NO_INDEX;
	}
	return true;
}

static uint32_t common_dominator(const struct block *blocks, uint32_t a, uint32_t b)
{
	while (a != b) {
		if (blocks[a].order > blocks[b].order)
			a = blocks[a].dominator;
		else
			b = blocks[b].dominator;
	}
	return a;
}

/* The iteration of Cooper, Harvey and Kennedy. A root is its own dominator until the end. */
static void find_dominators(struct flow_graph *flow)
{
	struct block *blocks = flow->blocks.items;

	for (bool has_changed = true; has_changed;) {
		has_changed = false;
		for (uint32_t i = 0; i < flow->blocks.count; i++) {
			struct block *block = &blocks[flow->order[i]];
			uint32_t found = NO_INDEX;

			if (block->dominator == flow->order[i])
				continue;
			for (uint32_t j = 0; j < block->predecessor_count; j++) {
				uint32_t from = predecessors_of(flow, block)[j];

				if (blocks[from].dominator != NO_INDEX)
					found = found == NO_INDEX ? from
								  : common_dominator(blocks, found, from);
			}
			has_changed |= found != block->dominator;
			block->dominator = found;
		}
	}
	for (uint32_t i = 0; i < flow->blocks.count; i++)
		if (blocks[i].dominator == i)
			blocks[i].dominator = NO_INDEX;
}

/* Number the dominator tree in preorder. A dominator comes before its blocks in flow.order. */
static bool number_tree(struct builder *builder)
{
	struct flow_graph *flow = builder->flow;
	struct block *blocks = flow->blocks.items;
	uint32_t *sizes = builder_allocate(builder, flow->blocks.count, sizeof(*sizes)), next_root = 0;

	if (!sizes)
		return false;
	for (uint32_t i = flow->blocks.count; i--;) {
		uint32_t block = flow->order[i];

		sizes[block]++;
		if (blocks[block].dominator != NO_INDEX)
			sizes[blocks[block].dominator] += sizes[block];
	}
	for (uint32_t i = 0; i < flow->blocks.count; i++) {
		struct block *block = &blocks[flow->order[i]];
		uint32_t *next = block->dominator == NO_INDEX ? &next_root : &blocks[block->dominator].leave;

		block->enter = *next;
		block->leave = *next + 1; /* it grows as the blocks below take their numbers */
		*next += sizes[flow->order[i]];
	}
	return true;
}

bool make_graph(struct builder *builder)
{
	edge_list edges = { 0 };

	mark_targets(builder);

	bool is_made =
		make_blocks(builder, &edges) && add_hubs(builder, &edges) && order_blocks(builder, &edges);

	vector_free(&edges);
	if (is_made)
		find_dominators(builder->flow);
	return is_made && number_tree(builder);
}
