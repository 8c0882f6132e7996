/*
 * Where indirect jumps go. On x86 a switch, or a computed goto, has one of these forms:
 *
 *	jmp *table(,%rax,8)
 *	lea table(%rip),%rdx;  movslq (%rdx,%rax,4),%rax;  add %rdx,%rax;  jmp *%rax
 *
 * A table is read for as long as its entries lead to instructions of the function. Any other indirect jump is
 * taken to go to each block that nothing else leads to. An edge too many only loses types, and one too few
 * leads to code that uses its registers in the same way whichever path was taken.
 */
#include "heat/flow/builder.h"

enum {
	FURTHEST_TABLE_LOAD = 16, /* instructions before the jump */
	FURTHEST_TABLE_ADDRESS = 4096,
	LONGEST_TABLE = 4096,
};

/* The address that was last put in the register @number above @step, or 0. */
static uint64_t address_in_register(const struct builder *builder, uint32_t step, unsigned number)
{
	for (uint32_t i = step; i-- && step - i <= FURTHEST_TABLE_ADDRESS;) {
		const struct instruction *instruction = &builder->code.items[i];
		const struct effect *effect = instruction->effects;

		if (!(instruction->written >> number & 1) || (instruction->traits & TRAIT_PUSH_POP))
			continue;
		return instruction->effect_count && effect->kind == EFFECT_SUM && effect->base == IMAGE_BASE
			       ? (uint64_t)effect->constant
			       : 0;
	}
	return 0;
}

static struct hub find_table(const struct builder *builder, uint32_t jump)
{
	for (uint32_t i = jump + 1; !builder->set->fixed_length && i-- && jump - i <= FURTHEST_TABLE_LOAD;) {
		const struct instruction *load = &builder->code.items[i];
		const struct memory_operand *memory = &load->memory;
		uint64_t table = 0;

		if (i != jump && load->flow != FLOW_NEXT)
			break;
		if (load->access != HEAT_READ || memory->index == NO_REGISTER || memory->scale != load->width)
			continue;
		if (memory->base < REGISTER_COUNT && !memory->displacement)
			table = address_in_register(builder, i, memory->base);
		else if (!image_is_absolute(builder->flow->image, memory->displacement, &table))
			table = 0;
		if (table && (load->width == 4 || load->width == 8))
			return (struct hub){ .table = table, .entry_size = load->width };
	}
	return (struct hub){ .table = 0 };
}

/* A jump through a pointer that follows an epilogue, or is read from a struct, calls another function. */
static bool is_tail_call(const struct builder *builder, uint32_t jump)
{
	const struct instruction *code = builder->code.items;

	if (code[jump].access && code[jump].memory.index == NO_REGISTER)
		return true;
	for (uint32_t i = jump; i-- && jump - i <= FURTHEST_TABLE_LOAD && code[i].flow == FLOW_NEXT;) {
		const struct effect *effect = code[i].effects;

		for (unsigned j = 0; j < code[i].effect_count; j++)
			if (effect[j].target == builder->set->stack_pointer && effect[j].constant > 0)
				return true;
	}
	return false;
}

static bool add_jump(struct builder *builder, uint32_t jump)
{
	struct hub wanted = find_table(builder, jump);
	size_t index = 0;

	if (!wanted.table && is_tail_call(builder, jump))
		return true;
	while (index < builder->hubs.count && builder->hubs.items[index].table != wanted.table)
		index++;
	return (index < builder->hubs.count || vector_push(&builder->hubs, wanted)) &&
	       vector_push(&builder->hubs.items[index].jumps, jump);
}

static bool read_table(struct builder *builder, struct hub *hub)
{
	struct span bytes = image_bytes(builder->flow->image, hub->table);
	bool is_relative = hub->entry_size < builder->set->word_size;

	bytes.size = min_u64(bytes.size, LONGEST_TABLE * hub->entry_size);
	for (size_t i = 0; i < builder->hubs.count; i++)
		if (builder->hubs.items[i].table > hub->table)
			bytes.size = min_u64(bytes.size, builder->hubs.items[i].table - hub->table);
	for (size_t offset = 0; offset + hub->entry_size <= bytes.size; offset += hub->entry_size) {
		uint64_t entry = load_unsigned(bytes.data + offset, hub->entry_size, false);
		uint32_t target =
			flow_step_at(builder->flow, is_relative ? hub->table + (int32_t)entry : entry);

		if (target == NO_INDEX)
			break;
		if (!vector_push(&hub->targets, target))
			return false;
	}
	return true;
}

bool find_jump_tables(struct builder *builder)
{
	for (uint32_t i = 0; i < builder->code.count; i++)
		if (builder->code.items[i].flow == FLOW_INDIRECT_JUMP && !add_jump(builder, i))
			return false;
	for (size_t i = 0; i < builder->hubs.count; i++)
		if (builder->hubs.items[i].table && !read_table(builder, &builder->hubs.items[i]))
			return false;
	return true;
}
