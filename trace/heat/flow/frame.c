/* The stack pointer and the frame pointer at each instruction, and the slots that are followed like
 * registers. */
#include "base/bisect.h"
#include "heat/flow/builder.h"

static const struct value nowhere = { .node = NODE_ZERO };

static struct value frame_register(const struct builder *builder, struct frame_state state, unsigned number)
{
	if (number == builder->set->stack_pointer)
		return state.stack;
	return number == builder->set->frame_pointer ? state.frame : nowhere;
}

/* The address in the frame that @effect computes, or starts from if it has an index. */
static struct value frame_result(const struct builder *builder, struct frame_state state,
				 const struct effect *effect)
{
	struct value base =
		effect->kind == EFFECT_SUM ? frame_register(builder, state, effect->base) : nowhere;

	return base.node == NODE_ZERO ? nowhere : value_plus(base, effect->constant);
}

static struct value after(const struct builder *builder, struct frame_state state,
			  const struct instruction *instruction, unsigned number)
{
	if (!(instruction->written >> number & 1))
		return frame_register(builder, state, number);
	for (unsigned i = 0; i < instruction->effect_count; i++)
		if (instruction->effects[i].target == number && instruction->effects[i].index == NO_REGISTER)
			return frame_result(builder, state, &instruction->effects[i]);
	return nowhere;
}

/*
 * Compilers give the stack the same depth on every path to a block, so any one will do; but one that ends in
 * a call may never be taken.
 */
static bool inherit(const struct flow_graph *flow, const struct block *block, const struct frame_state *ends,
		    struct frame_state *state)
{
	bool is_found = false;

	for (uint32_t i = 0; i < block->predecessor_count; i++) {
		uint32_t index = predecessors_of(flow, block)[i];
		const struct block *from = &flow->blocks.items[index];
		bool ends_in_call = from->end_step && flow->steps.items[from->end_step - 1].flow == FLOW_CALL;

		if (from->order < block->order && (!is_found || !ends_in_call)) {
			*state = ends[index];
			is_found = true;
		}
	}
	return is_found;
}

struct vote {
	struct value winner;
	size_t lead;
};

/* The majority vote of Boyer and Moore. */
static void cast_vote(struct vote *vote, struct value value)
{
	if (!vote->lead)
		vote->winner = value;
	vote->lead += values_are_equal(vote->winner, value) ? 1 : -1;
}

/* clang counts from rsp, meaning its value after the prologue. Pushes and pops have no say in what that is.
 */
static void find_body(struct builder *builder)
{
	const struct value at_entry = { .node = NODE_FRAME };
	struct vote stack = { .winner = at_entry }, frame = { .winner = nowhere };

	for (uint32_t i = 0; i < builder->code.count; i++) {
		const struct instruction *instruction = &builder->code.items[i];
		struct frame_state state = builder->frames[i];

		if (instruction->written >> builder->set->stack_pointer & 1 ||
		    (instruction->traits & TRAIT_PADDING) ||
		    !flow_dominates(builder->flow, builder->flow->order[0],
				    builder->flow->steps.items[i].block))
			continue;
		if (!values_are_equal(state.stack, at_entry))
			cast_vote(&stack, state.stack);
		if (state.frame.node != NODE_ZERO)
			cast_vote(&frame, state.frame);
	}
	builder->body = (struct frame_state){ .stack = stack.winner, .frame = frame.winner };
}

bool follow_frame(struct builder *builder)
{
	struct flow_graph *flow = builder->flow;
	struct frame_state *ends = builder_allocate(builder, flow->blocks.count, sizeof(*ends));

	builder->frames = builder_allocate(builder, flow->steps.count, sizeof(*builder->frames));
	if (!ends || !builder->frames)
		return false;
	for (uint32_t i = 0; i < flow->blocks.count; i++) {
		const struct block *block = &flow->blocks.items[flow->order[i]];
		struct frame_state state = { .stack.node = NODE_FRAME };

		if (i && !inherit(flow, block, ends, &state))
			state.stack = value_new(flow, NODE_FRAME, NO_INDEX, NULL, 0);
		for (uint32_t step = block->first_step; step < block->end_step; step++) {
			const struct instruction *instruction = &builder->code.items[step];

			builder->frames[step] = state;
			state = (struct frame_state){
				.stack = after(builder, state, instruction, builder->set->stack_pointer),
				.frame = after(builder, state, instruction, builder->set->frame_pointer),
			};
			if (state.stack.node == NODE_ZERO)
				state.stack = value_new(flow, NODE_FRAME, NO_INDEX, NULL, 0);
		}
		ends[flow->order[i]] = state;
	}
	find_body(builder);
	return true;
}

struct value frame_access(const struct builder *builder, uint32_t step)
{
	const struct instruction *instruction = &builder->code.items[step];
	const struct memory_operand *memory = &instruction->memory;
	struct value base = frame_register(builder, builder->frames[step], memory->base);

	if (!instruction->access || base.node == NODE_ZERO || memory->index != NO_REGISTER ||
	    memory->segment != NO_REGISTER)
		return nowhere;
	return value_plus(base, memory->displacement);
}

static int compare_addresses(const void *left, const void *right)
{
	const struct value *a = left, *b = right;

	return COMPARE(a->node, b->node) ?: COMPARE(a->constant, b->constant);
}

uint32_t slot_from(const struct builder *builder, struct value address)
{
	return BISECT(i, 0, builder->slots.count, compare_addresses(&builder->slots.items[i], &address) < 0);
}

uint32_t slot_variable(const struct builder *builder, struct value address)
{
	uint32_t slot = slot_from(builder, address);

	return slot < builder->slots.count && values_are_equal(builder->slots.items[slot], address)
		       ? REGISTER_COUNT + slot
		       : NO_INDEX;
}

/* The words that are read into registers. Those that an epilogue restores are of no use. */
static bool add_loaded_words(struct builder *builder, uint32_t step)
{
	const struct instruction *instruction = &builder->code.items[step];
	struct value address = frame_access(builder, step);
	unsigned word = builder->set->word_size;

	if (address.node == NODE_ZERO || !(instruction->access & HEAT_READ) || !instruction->written ||
	    (instruction->traits & TRAIT_PUSH_POP) || instruction->width < word)
		return true;
	return vector_push(&builder->slots, address) &&
	       (instruction->width < 2 * word || vector_push(&builder->slots, value_plus(address, word)));
}

static void exclude(const struct builder *builder, bool *is_excluded, struct value start, uint64_t size)
{
	const struct value *slots = builder->slots.items;

	for (uint32_t i = slot_from(builder, start);
	     i < builder->slots.count && slots[i].node == start.node &&
	     (uint64_t)slots[i].constant - (uint64_t)start.constant < size;
	     i++)
		is_excluded[i] = true;
}

/* What may change behind our back is left in memory, where its declared type tells what it holds. */
static void exclude_exposed(const struct builder *builder, bool *is_excluded)
{
	const struct flow_graph *flow = builder->flow;

	for (uint32_t i = 0; i < builder->code.count; i++) {
		const struct instruction *instruction = &builder->code.items[i];

		for (unsigned j = 0; j < instruction->effect_count; j++) {
			const struct effect *effect = &instruction->effects[j];
			bool sets_up_frame =
				effect->target == builder->set->stack_pointer ||
				(effect->target == builder->set->frame_pointer &&
				 values_are_equal(frame_result(builder, builder->frames[i], effect),
						  builder->body.frame));

			if (!sets_up_frame)
				exclude(builder, is_excluded,
					frame_result(builder, builder->frames[i], effect), 1);
		}
	}
	for (size_t i = 0; i < flow->frame_variables.count; i++) {
		const struct frame_variable *variable = &flow->frame_variables.items[i];

		if (variable->size > builder->set->word_size && variable->range.end == UINT64_MAX)
			exclude(builder, is_excluded, variable->start, variable->size);
	}
}

bool choose_slots(struct builder *builder)
{
	for (uint32_t i = 0; i < builder->code.count; i++)
		if (!add_loaded_words(builder, i))
			return false;
	vector_sort(&builder->slots, compare_addresses);

	bool *is_excluded = builder_allocate(builder, builder->slots.count, sizeof(bool));
	struct value *slots = builder->slots.items;
	size_t kept = 0;

	if (!is_excluded)
		return false;
	exclude_exposed(builder, is_excluded);
	for (size_t i = 0; i < builder->slots.count && kept < MOST_SLOTS; i++)
		if (!is_excluded[i] && (!kept || !values_are_equal(slots[kept - 1], slots[i])))
			slots[kept++] = slots[i];
	builder->slots.count = kept;
	return true;
}
