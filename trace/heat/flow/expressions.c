/* DWARF expressions over the values of flow.h, as far as they are sums. */
#include <dwarf.h>

#include "heat/flow/builder.h"

enum {
	DEEPEST_STACK = 8
};

static const struct value undefined = { .node = NODE_UNDEFINED };

uint32_t register_location(const struct dwarves_operation *operation)
{
	if (operation->code >= DW_OP_reg0 && operation->code <= DW_OP_reg31)
		return operation->code - DW_OP_reg0;
	return operation->code == DW_OP_regx ? (uint32_t)min_u64(operation->operands[0], REGISTER_COUNT)
					     : NO_INDEX;
}

/* The register that @operation adds *@offset to, or NO_INDEX. */
static uint32_t base_register(const struct dwarves_operation *operation, int64_t *offset)
{
	*offset = (int64_t)operation->operands[operation->code == DW_OP_bregx];
	if (operation->code >= DW_OP_breg0 && operation->code <= DW_OP_breg31)
		return operation->code - DW_OP_breg0;
	return operation->code == DW_OP_bregx && operation->operands[0] < REGISTER_COUNT
		       ? operation->operands[0]
		       : NO_INDEX;
}

static struct value frame_register(const struct builder *builder, struct frame_state frame, uint32_t number,
				   int64_t offset)
{
	struct value base = number == builder->set->stack_pointer ? frame.stack : frame.frame;
	bool is_known = (number == builder->set->stack_pointer || number == builder->set->frame_pointer) &&
			base.node != NODE_ZERO;

	return is_known ? value_plus(base, offset) : (struct value){ .node = NODE_ZERO };
}

struct value frame_location(const struct builder *builder, const struct dwarves_local *local,
			    const struct dwarves_operation *operation, uint64_t address,
			    struct frame_state frame)
{
	int64_t offset, base_offset = 0;
	uint32_t number = base_register(operation, &offset);

	if (operation->code != DW_OP_fbreg)
		return frame_register(builder, frame, number, offset);

	const struct dwarves_expression *base = dwarves_local_frame_base(local, address);

	if (!base || base->count != 1)
		return (struct value){ .node = NODE_ZERO };
	if (base->operations->code == DW_OP_call_frame_cfa)
		return (struct value){ .node = NODE_FRAME,
				       .constant = wrapping_sum(offset, builder->set->return_address_size) };
	number = register_location(base->operations);
	if (number != NO_INDEX)
		return frame_register(builder, builder->body, number, offset);

	/* DWARF 2 spells out the canonical frame address for each address. */
	uint32_t step = flow_step_at(builder->flow, address);

	number = base_register(base->operations, &base_offset);
	return frame_register(builder, step == NO_INDEX ? frame : builder->frames[step], number,
			      wrapping_sum(offset, base_offset));
}

static uint32_t entry_register(const struct dwarves_operation *operation)
{
	const struct dwarves_expression *inner = operation->inner;

	return inner && inner->count == 1 ? register_location(inner->operations) : NO_INDEX;
}

bool can_evaluate(const struct dwarves_operation *operations, size_t count, uint64_t *inputs)
{
	bool is_constant = true;
	int64_t offset;

	*inputs = 0;
	for (size_t i = 0; i < count; i++) {
		uint32_t number = base_register(&operations[i], &offset);

		if (number != NO_INDEX) {
			*inputs |= UINT64_C(1) << number;
			is_constant = false;
			continue;
		}
		switch (operations[i].code) {
		case DW_OP_entry_value:
		case DW_OP_GNU_entry_value:
			if (entry_register(&operations[i]) >= REGISTER_COUNT)
				return false;
			is_constant = false;
			break;
		case DW_OP_deref:
			*inputs |= SLOTS_BIT;
			break;
		case DW_OP_fbreg:
			is_constant = false;
			break;
		case DW_OP_addr:
		case DW_OP_lit0 ... DW_OP_lit31:
		case DW_OP_const1u ... DW_OP_consts:
		case DW_OP_plus_uconst:
		case DW_OP_plus:
		case DW_OP_minus:
		case DW_OP_mul:
		case DW_OP_shl:
			break;
		default:
			return false;
		}
	}
	return !is_constant;
}

static struct value operate(struct flow_graph *flow, unsigned code, struct value left, struct value right)
{
	const struct value zero = { .node = NODE_ZERO };

	if (code == DW_OP_plus || code == DW_OP_minus)
		return value_sum(flow, left, right, code == DW_OP_plus ? 1 : -1);
	if (right.node != NODE_ZERO)
		return undefined;
	if (code == DW_OP_mul)
		return value_sum(flow, zero, left, right.constant);
	return (uint64_t)right.constant < 31 ? value_sum(flow, zero, left, INT64_C(1) << right.constant)
					     : undefined;
}

/* What an operation without operands on the stack pushes. */
static struct value operand(struct builder *builder, const struct binding *binding,
			    const struct dwarves_operation *operation, uint32_t step,
			    const struct value *state)
{
	int64_t constant;
	uint32_t number = base_register(operation, &constant);

	if (number != NO_INDEX)
		return value_plus(state[number], constant);
	switch (operation->code) {
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		return builder->entry_values[entry_register(operation)];
	case DW_OP_fbreg: {
		struct value address =
			frame_location(builder, binding->local, operation, builder->code.items[step].address,
				       builder->frames[step]);

		return address.node == NODE_ZERO ? undefined : address;
	}
	case DW_OP_addr:
		return (struct value){ .node = NODE_IMAGE, .constant = constant };
	case DW_OP_lit0 ... DW_OP_lit31:
		return (struct value){ .constant = operation->code - DW_OP_lit0 };
	default:
		return (struct value){ .constant = constant };
	}
}

struct value evaluate(struct builder *builder, const struct binding *binding, uint32_t step,
		      const struct value *state)
{
	struct value stack[DEEPEST_STACK];
	unsigned depth = 0;

	for (uint32_t i = 0; i < binding->operation_count; i++) {
		const struct dwarves_operation *operation = &binding->operations[i];
		uint32_t slot;

		switch (operation->code) {
		case DW_OP_deref:
			if (!depth || (slot = slot_variable(builder, stack[depth - 1])) == NO_INDEX)
				return undefined;
			stack[depth - 1] = state[slot];
			break;
		case DW_OP_plus_uconst:
			if (!depth)
				return undefined;
			stack[depth - 1] = value_plus(stack[depth - 1], (int64_t)operation->operands[0]);
			break;
		case DW_OP_plus:
		case DW_OP_minus:
		case DW_OP_mul:
		case DW_OP_shl:
			if (depth < 2)
				return undefined;
			depth--;
			stack[depth - 1] =
				operate(builder->flow, operation->code, stack[depth - 1], stack[depth]);
			break;
		default:
			if (depth == DEEPEST_STACK)
				return undefined;
			stack[depth++] = operand(builder, binding, operation, step, state);
		}
		if (stack[depth - 1].node == NODE_UNDEFINED)
			return undefined;
	}
	return depth ? stack[depth - 1] : undefined;
}
