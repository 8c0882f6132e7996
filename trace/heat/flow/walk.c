/*
 * Static single assignment: the value of every register and slot at every instruction. Phis are placed at the
 * iterated dominance frontiers of the writes, and one walk down the dominator tree then names the values.
 */
#include "heat/flow/builder.h"

struct variable_set {
	uint64_t words[MOST_VARIABLES / 64];
};

struct phi {
	uint32_t variable, node;
};

/* What a variable held before a block, to be restored when the walk leaves it. */
struct overwritten {
	struct value value;
	uint32_t variable, block;
};

struct block_notes {
	struct variable_set written, joined;
	uint32_t first_phi, phi_count;
	uint32_t first_binding, binding_count;
	uint32_t operands_given; /* to each of its phis */
};

struct walk {
	struct builder *builder;
	struct flow_graph *flow;
	struct block_notes *notes;
	uint32_t *bindings; /* those that bear on each block */
	VECTOR(struct phi) phis;
	VECTOR(struct overwritten) undo;
	struct value state[MOST_VARIABLES];
	uint32_t variable_count, block;
	uint64_t changed; /* by the last instruction; as binding.inputs */
};

static void add_variable(struct variable_set *set, uint32_t variable)
{
	set->words[variable / 64] |= UINT64_C(1) << variable % 64;
}

/* The slots that @step overwrites any part of: from the result up to *@end. */
static uint32_t slots_written(const struct builder *builder, uint32_t step, uint32_t *end)
{
	const struct instruction *instruction = &builder->code.items[step];
	struct value address =
		instruction->access & HEAT_WRITE ? frame_access(builder, step) : (struct value){ 0 };

	if (address.node == NODE_ZERO || instruction->flow == FLOW_CALL)
		return *end = 0;
	*end = slot_from(builder, value_plus(address, instruction->width));
	return slot_from(builder, value_plus(address, 1 - (int64_t)builder->set->word_size));
}

/*
 * A call is taken to write its results only. No compiler reads a register that a call has destroyed, and gcc
 * does keep values in those that it knows the callee to leave alone.
 */
static uint32_t registers_written(const struct builder *builder, const struct instruction *instruction)
{
	const uint8_t *results = builder->set->results;

	return instruction->written |
	       (instruction->flow == FLOW_CALL ? UINT32_C(1) << results[0] | UINT32_C(1) << results[1] : 0);
}

static void note_writes(struct walk *walk)
{
	const struct builder *builder = walk->builder;

	for (uint32_t i = 0; i < builder->code.count; i++) {
		struct variable_set *written = &walk->notes[walk->flow->steps.items[i].block].written;
		uint32_t end;

		written->words[0] |= registers_written(builder, &builder->code.items[i]) &
				     ~(UINT32_C(1) << builder->set->stack_pointer);
		for (uint32_t slot = slots_written(builder, i, &end); slot < end; slot++)
			add_variable(written, REGISTER_COUNT + slot);
	}
}

/* Add to the phis of @index what is written between its dominator and itself. True if that is more. */
static bool join(struct walk *walk, uint32_t index)
{
	const struct block *blocks = walk->flow->blocks.items, *block = &blocks[index];
	uint64_t *joined = walk->notes[index].joined.words, added = 0;
	uint32_t word_count = divide_up(walk->variable_count, 64);

	for (uint32_t i = 0; i < block->predecessor_count; i++) {
		for (uint32_t at = predecessors_of(walk->flow, block)[i]; at != block->dominator;
		     at = blocks[at].dominator) {
			for (uint32_t word = 0; word < word_count; word++) {
				uint64_t defined = walk->notes[at].written.words[word] |
						   walk->notes[at].joined.words[word];

				added |= defined & ~joined[word];
				joined[word] |= defined;
			}
		}
	}
	return added;
}

static bool place_phis(struct walk *walk)
{
	struct flow_graph *flow = walk->flow;

	for (bool has_grown = true; has_grown;) {
		has_grown = false;
		for (uint32_t i = 0; i < flow->blocks.count; i++)
			has_grown |= join(walk, flow->order[i]);
	}
	for (uint32_t i = 0; i < flow->blocks.count; i++) {
		const struct block *block = &flow->blocks.items[flow->order[i]];
		struct block_notes *notes = &walk->notes[flow->order[i]];
		/* A root is entered from outside as well. */
		uint32_t operand_count = block->predecessor_count + (block->dominator == NO_INDEX);

		notes->first_phi = walk->phis.count;
		for (uint32_t word = 0; word < ARRAY_SIZE(notes->joined.words); word++) {
			for (uint64_t left = notes->joined.words[word]; left; left &= left - 1) {
				const struct phi phi = {
					.variable = 64 * word + __builtin_ctzll(left),
					.node = value_new(flow, NODE_PHI, flow->order[i], NULL, operand_count)
							.node,
				};

				if (flow->types->is_out_of_memory || !vector_push(&walk->phis, phi))
					return false;
			}
		}
		notes->phi_count = walk->phis.count - notes->first_phi;
	}
	return true;
}

/* Count the bindings of each block, or with walk.bindings list them. */
static void share_out_bindings(struct walk *walk)
{
	const struct flow_graph *flow = walk->flow;

	for (uint32_t i = 0; i < walk->builder->bindings.count; i++) {
		struct dwarves_range range = walk->builder->bindings.items[i].range;

		for (uint32_t step = flow_step_from(flow, range.start);
		     step < flow->steps.count && flow->steps.items[step].address < range.end;
		     step = flow->blocks.items[flow->steps.items[step].block].end_step) {
			struct block_notes *notes = &walk->notes[flow->steps.items[step].block];

			if (walk->bindings)
				walk->bindings[notes->first_binding + notes->binding_count] = i;
			notes->binding_count++;
		}
	}
}

static bool index_bindings(struct walk *walk)
{
	size_t total = 0;

	share_out_bindings(walk);
	for (size_t i = 0; i < walk->flow->blocks.count; i++) {
		walk->notes[i].first_binding = total;
		total += walk->notes[i].binding_count;
		walk->notes[i].binding_count = 0;
	}
	if (total >= NO_INDEX ||
	    !(walk->bindings = builder_allocate(walk->builder, total, sizeof(*walk->bindings))))
		return false;
	share_out_bindings(walk);
	return true;
}

static void assign(struct walk *walk, uint32_t variable, struct value value)
{
	const struct overwritten old = { .value = walk->state[variable],
					 .variable = variable,
					 .block = walk->block };

	types_check(walk->flow->types, vector_push(&walk->undo, old));
	walk->state[variable] = value;
	walk->changed |= variable < REGISTER_COUNT ? UINT64_C(1) << variable : SLOTS_BIT;
}

static struct value opaque(struct walk *walk)
{
	return value_new(walk->flow, NODE_OPAQUE, NO_INDEX, NULL, 0);
}

static struct value load(struct walk *walk, uint32_t step, unsigned word)
{
	struct value address = value_plus(walk->flow->steps.items[step].memory,
					  (int64_t)word * walk->builder->set->word_size);
	uint32_t slot = slot_variable(walk->builder, address);

	/* On x86, the thread's control block starts with a pointer to itself. */
	if (values_are_equal(address, (struct value){ .node = NODE_THREAD }) &&
	    !walk->builder->set->fixed_length)
		return address;
	if (slot == NO_INDEX)
		return value_new(walk->flow, NODE_LOAD, step, &address, 1);
	return walk->state[slot].node == NODE_UNDEFINED ? opaque(walk) : walk->state[slot];
}

static struct value read_register(struct walk *walk, uint32_t step, unsigned number)
{
	switch (number) {
	case NO_REGISTER:
		return (struct value){ .node = NODE_ZERO };
	case IMAGE_BASE:
		return (struct value){ .node = NODE_IMAGE };
	case THREAD_POINTER:
		return (struct value){ .node = NODE_THREAD };
	case CPU_OFFSET:
		return (struct value){ .node = NODE_CPU };
	case CURRENT_TASK:
		return (struct value){ .node = NODE_TASK };
	case LOADED_WORD:
	case LOADED_SECOND:
		return load(walk, step, number - LOADED_WORD);
	default:
		return number < REGISTER_COUNT ? walk->state[number] : opaque(walk);
	}
}

static struct value sum(struct walk *walk, uint32_t step, unsigned base, unsigned index, int64_t scale,
			int64_t constant)
{
	struct value start = read_register(walk, step, base), offset = { .constant = constant };
	uint64_t address;

	if (base != IMAGE_BASE && image_is_absolute(walk->flow->image, constant, &address))
		offset = (struct value){ .node = NODE_IMAGE, .constant = (int64_t)address };
	start = value_sum(walk->flow, start, offset, 1);
	return value_sum(walk->flow, start, read_register(walk, step, index), scale);
}

static struct value product(struct walk *walk, uint32_t step, const struct effect *effect)
{
	struct value base = read_register(walk, step, effect->base);
	struct value a = read_register(walk, step, effect->index),
		     b = read_register(walk, step, effect->factor);

	if (a.node != NODE_ZERO && b.node != NODE_ZERO)
		return value_sum(walk->flow, base, opaque(walk), 1);
	return value_sum(walk->flow, base, a.node == NODE_ZERO ? b : a,
			 wrapping_product(a.node == NODE_ZERO ? a.constant : b.constant, effect->scale));
}

static struct value result_of(struct walk *walk, uint32_t step, const struct effect *effect)
{
	if (effect->kind == EFFECT_SUM)
		return sum(walk, step, effect->base, effect->index, effect->scale, effect->constant);
	if (effect->kind == EFFECT_PRODUCT)
		return product(walk, step, effect);

	struct value base = read_register(walk, step, effect->base);

	if (effect->kind == EFFECT_SELECT)
		return value_new(walk->flow, NODE_SELECT, step,
				 (const struct value[]){ base, read_register(walk, step, effect->index) }, 2);
	if (effect->kind == EFFECT_MASK)
		return value_sum(walk->flow, (struct value){ .node = NODE_ZERO }, opaque(walk),
				 (int64_t)lowest_bit(effect->constant));
	if (base.node != NODE_ZERO)
		return opaque(walk);

	uint64_t kept = (uint64_t)base.constant & ~(UINT64_C(0xffff) << effect->scale);

	return (struct value){ .constant = (int64_t)(kept | (uint64_t)effect->constant << effect->scale) };
}

static void store(struct walk *walk, uint32_t step)
{
	const struct builder *builder = walk->builder;
	const uint8_t *stored = builder->code.items[step].stored;
	uint32_t end;

	for (uint32_t slot = slots_written(builder, step, &end); slot < end; slot++) {
		int64_t offset = wrapping_difference(builder->slots.items[slot].constant,
						     frame_access(builder, step).constant);
		bool is_whole = offset == 0 || offset == builder->set->word_size;

		assign(walk, REGISTER_COUNT + slot,
		       read_register(walk, step, is_whole ? stored[offset != 0] : UNKNOWN_VALUE));
	}
}

static struct value call_result(struct walk *walk, uint32_t step)
{
	const struct instruction *call = &walk->builder->code.items[step];
	const struct value operands[] = {
		call->target ? (struct value){ .node = NODE_IMAGE, .constant = (int64_t)call->target }
			     : read_register(walk, step, call->callee),
		walk->state[walk->builder->set->first_argument],
	};

	return value_new(walk->flow, NODE_CALL, step, operands, ARRAY_SIZE(operands));
}

static void execute(struct walk *walk, uint32_t step)
{
	const struct instruction *instruction = &walk->builder->code.items[step];
	const struct memory_operand *memory = &instruction->memory;
	const struct instruction_set *set = walk->builder->set;
	uint32_t unknown = registers_written(walk->builder, instruction);
	struct value results[MOST_EFFECTS];

	if (instruction->access) {
		struct value offset =
			sum(walk, step, memory->base, memory->index, memory->scale, memory->displacement);

		walk->flow->steps.items[step].memory =
			value_sum(walk->flow, offset, read_register(walk, step, memory->segment), 1);
	}
	for (unsigned i = 0; i < instruction->effect_count; i++)
		results[i] = result_of(walk, step, &instruction->effects[i]);
	store(walk, step);
	if (instruction->flow == FLOW_CALL) {
		assign(walk, set->results[0], call_result(walk, step));
		unknown &= ~(UINT32_C(1) << set->results[0]);
	}
	for (unsigned i = 0; i < instruction->effect_count; i++) {
		assign(walk, instruction->effects[i].target, results[i]);
		unknown &= ~(UINT32_C(1) << instruction->effects[i].target);
	}
	for (; unknown; unknown &= unknown - 1)
		assign(walk, __builtin_ctz(unknown), opaque(walk));
}

static void apply_bindings(struct walk *walk, uint32_t step, uint64_t previous_address)
{
	const struct block_notes *notes = &walk->notes[walk->block];
	uint64_t address = walk->flow->steps.items[step].address;

	for (uint32_t i = 0; i < notes->binding_count; i++) {
		struct binding *binding =
			&walk->builder->bindings.items[walk->bindings[notes->first_binding + i]];
		bool is_new = previous_address == UINT64_MAX || binding->range.start > previous_address;

		if ((is_new || (binding->inputs & walk->changed)) && range_has(binding->range, address))
			apply_binding(walk->builder, binding, step, walk->state);
	}
}

static void give_operands(struct walk *walk, uint32_t from, uint32_t to)
{
	struct flow_graph *flow = walk->flow;
	struct block_notes *notes = &walk->notes[to];

	for (uint32_t i = 0; i < notes->phi_count; i++) {
		const struct phi *phi = &walk->phis.items[notes->first_phi + i];
		struct value *operand =
			&flow->operands
				 .items[flow->nodes.items[phi->node].first_operand + notes->operands_given];

		*operand = walk->state[phi->variable];
		operand->block = from;
	}
	notes->operands_given++;
}

static void start_region(struct walk *walk, bool is_entry)
{
	struct builder *builder = walk->builder;

	for (uint32_t i = 0; i < REGISTER_COUNT; i++) {
		bool may_hold_value = !is_entry || (builder->set->arguments >> i & 1);

		walk->state[i] =
			value_new(walk->flow, may_hold_value ? NODE_OPAQUE : NODE_UNUSED, NO_INDEX, NULL, 0);
		if (is_entry)
			builder->entry_values[i] = walk->state[i];
	}
	for (uint32_t i = 0; i < builder->slots.count; i++) {
		struct value slot = builder->slots.items[i];
		bool is_argument = is_entry && slot.node == NODE_FRAME && slot.constant >= 0;

		walk->state[REGISTER_COUNT + i] =
			is_argument ? opaque(walk) : (struct value){ .node = NODE_UNDEFINED };
	}
	give_operands(walk, NO_INDEX, walk->block);
}

static void visit(struct walk *walk, uint32_t index)
{
	struct flow_graph *flow = walk->flow;
	const struct block *block = &flow->blocks.items[index];
	const struct block_notes *notes = &walk->notes[index];
	uint64_t previous_address = UINT64_MAX;

	for (; walk->undo.count && !flow_dominates(flow, walk->undo.items[walk->undo.count - 1].block, index);
	     walk->undo.count--) {
		const struct overwritten *old = &walk->undo.items[walk->undo.count - 1];

		walk->state[old->variable] = old->value;
	}
	walk->block = index;
	if (block->dominator == NO_INDEX)
		start_region(walk, index == flow->order[0]);
	for (uint32_t i = 0; i < notes->phi_count; i++) {
		const struct phi *phi = &walk->phis.items[notes->first_phi + i];

		assign(walk, phi->variable, (struct value){ .node = phi->node });
	}
	for (uint32_t step = block->first_step; step < block->end_step; step++) {
		walk->state[walk->builder->set->stack_pointer] = walk->builder->frames[step].stack;
		apply_bindings(walk, step, previous_address);
		walk->changed = 0;
		execute(walk, step);
		previous_address = flow->steps.items[step].address;
	}
	for (uint32_t i = 0; i < block->successor_count; i++)
		give_operands(walk, index, successors_of(flow, block)[i]);
}

bool walk_values(struct builder *builder)
{
	struct flow_graph *flow = builder->flow;
	uint32_t *preorder = builder_allocate(builder, flow->blocks.count, sizeof(*preorder));
	struct walk walk = { .builder = builder,
			     .flow = flow,
			     .notes = builder_allocate(builder, flow->blocks.count, sizeof(*walk.notes)),
			     .variable_count = REGISTER_COUNT + builder->slots.count };

	if (!preorder || !walk.notes)
		return false;
	note_writes(&walk);

	bool is_ready = place_phis(&walk) && index_bindings(&walk);

	for (uint32_t i = 0; i < flow->blocks.count; i++)
		preorder[flow->blocks.items[i].enter] = i;
	for (uint32_t i = 0; is_ready && i < flow->blocks.count && !flow->types->is_out_of_memory; i++)
		visit(&walk, preorder[i]);
	vector_free(&walk.phis);
	vector_free(&walk.undo);
	return is_ready;
}
