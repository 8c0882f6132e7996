/* From the locations of a function's variables to facts about its values. */
#include <dwarf.h>

#include "heat/flow/builder.h"

enum {
	DEEPEST_SCOPE = 256
};

/* A variable, or some of its bytes, and where they are. */
struct piece {
	const struct dwarves_local *local;
	const struct shape *shape; /* of the whole */
	uint64_t offset, size;
	const struct dwarves_operation *operations;
	size_t count;
	struct dwarves_range range;
};

/* What the word at @offset of a variable points to; NULL if it is no pointer, or tells nothing. */
static const struct shape *pointee_at(struct builder *builder, const struct shape *shape, uint64_t offset)
{
	struct heat_types *types = builder->flow->types;
	struct landing landing;

	if (shape->kind == SHAPE_RECORD || shape->kind == SHAPE_ARRAY) {
		land(types, (struct pointer){ .shape = shape, .offset = (int64_t)offset },
		     builder->set->word_size, &landing);
		shape = landing.loaded;
	} else if (offset) {
		return NULL;
	}
	if (!shape || shape->kind != SHAPE_POINTER)
		return NULL;
	return shape_target(types, shape)->kind == SHAPE_VOID ? NULL : shape_target(types, shape);
}

/* A location without a range holds in the whole of @scope, which is NULL for the function. */
static bool add_binding(struct builder *builder, struct binding binding, const struct dwarves_local *scope)
{
	binding.last_fact = NO_INDEX;
	if (!binding.shape)
		return true;
	if (binding.range.end != UINT64_MAX || !scope)
		return vector_push(&builder->bindings, binding);
	for (size_t i = 0; dwarves_local_range(scope, i, &binding.range); i++)
		if (!vector_push(&builder->bindings, binding))
			return false;
	return true;
}

static struct value place_in_frame(struct builder *builder, const struct piece *piece)
{
	const struct flow_graph *flow = builder->flow;
	bool is_everywhere = piece->range.end == UINT64_MAX;
	uint32_t step = is_everywhere ? builder->entry_step : flow_step_from(flow, piece->range.start);

	if (piece->count != 1 || step == flow->steps.count)
		return (struct value){ .node = NODE_ZERO };
	return frame_location(builder, piece->local, piece->operations, flow->steps.items[step].address,
			      is_everywhere ? builder->body : builder->frames[step]);
}

static bool add_piece(struct builder *builder, const struct piece *piece, const struct dwarves_local *scope)
{
	struct binding binding = { .range = piece->range, .local = piece->local };
	uint32_t number = piece->count == 1 ? register_location(piece->operations) : NO_INDEX;

	if (!piece->count || number == REGISTER_COUNT)
		return true;
	if (number != NO_INDEX) {
		binding.shape = pointee_at(builder, piece->shape, piece->offset);
		binding.variable = number;
		binding.inputs = UINT64_C(1) << number;
		return add_binding(builder, binding, scope);
	}

	const struct frame_variable in_frame = { .start = place_in_frame(builder, piece),
						 .size = piece->size,
						 .offset = piece->offset,
						 .shape = piece->shape,
						 .local = piece->local,
						 .scope = scope,
						 .range = piece->range };
	bool is_value = piece->operations[piece->count - 1].code == DW_OP_stack_value;

	if (in_frame.start.node != NODE_ZERO)
		return vector_push(&builder->flow->frame_variables, in_frame);
	binding.operations = piece->operations;
	binding.operation_count = piece->count - is_value;
	if (!can_evaluate(binding.operations, binding.operation_count, &binding.inputs))
		return true;
	/*
	 * A variable that is said to be in memory elsewhere was passed or is returned by reference. But gcc
	 * also gives a copy the place of its original, which tells nothing new of a pointer.
	 */
	if (is_value)
		binding.shape = pointee_at(builder, piece->shape, piece->offset);
	else if (piece->shape->kind >= SHAPE_ARRAY && piece->size == piece->shape->size)
		binding.shape = piece->shape;
	return add_binding(builder, binding, scope);
}

static bool add_expression(struct builder *builder, struct piece piece,
			   const struct dwarves_expression *expression, const struct dwarves_local *scope)
{
	piece.range = expression->range;
	piece.operations = expression->operations;
	for (size_t i = 0; i < expression->count; i++) {
		const struct dwarves_operation *operation = &expression->operations[i];

		if (operation->code == DW_OP_bit_piece)
			return true;
		if (operation->code != DW_OP_piece) {
			piece.count++;
			continue;
		}
		piece.size = operation->operands[0];
		if (piece.size >= builder->set->word_size && !add_piece(builder, &piece, scope))
			return false;
		piece.offset += piece.size;
		piece.operations = operation + 1;
		piece.count = 0;
	}
	piece.size = piece.shape->size;
	return add_piece(builder, &piece, scope);
}

/* Where a parameter arrives is known even if DWARF has lost it, unless the compiler changed the convention.
 */
static bool add_arrival(struct builder *builder, const struct dwarves_local *parameter,
			const struct shape *shape)
{
	const unsigned unusual = DWARVES_COPY_CLONE | DWARVES_COPY_PART | DWARVES_COPY_PARAMETER_MOVED |
				 DWARVES_COPY_NOCALL | DWARVES_COPY_PARAMETER_MISSING;
	uint64_t entry = builder->code.items[builder->entry_step].address;

	if (parameter->kind != DWARVES_LOCAL_PARAMETER || parameter->depth || parameter->abi_register < 0 ||
	    parameter->abi_register >= REGISTER_COUNT || shape->kind != SHAPE_POINTER ||
	    (builder->flow->copy->flags & unusual))
		return true;
	return add_binding(builder,
			   (struct binding){ .shape = pointee_at(builder, shape, 0),
					     .range = { .start = entry, .end = entry + 1 },
					     .variable = parameter->abi_register },
			   NULL);
}

bool collect_bindings(struct builder *builder)
{
	const struct dwarves_copy *copy = builder->flow->copy;
	const struct dwarves_local *scopes[DEEPEST_SCOPE + 1] = { NULL }, *local;
	const struct dwarves_expression *expression;

	for (size_t i = 0; copy && (local = dwarves_copy_local(copy, i)); i++) {
		if (local->depth >= DEEPEST_SCOPE)
			continue;
		if (local->kind == DWARVES_LOCAL_BLOCK || local->kind == DWARVES_LOCAL_INLINED_CALL)
			scopes[local->depth + 1] = local;
		if (!local->type)
			continue;

		const struct piece piece = { .local = local,
					     .shape = image_shape(builder->flow->image, copy->unit_name,
								  local->type) };

		if (piece.shape->kind == SHAPE_SCALAR)
			continue;
		if (!add_arrival(builder, local, piece.shape))
			return false;
		for (size_t j = 0; (expression = dwarves_local_expression(local, j)); j++)
			if (!add_expression(builder, piece, expression, scopes[local->depth]))
				return false;
	}
	return true;
}

bool bind_slots(struct builder *builder)
{
	struct flow_graph *flow = builder->flow;
	size_t kept = 0;

	for (size_t i = 0; i < flow->frame_variables.count; i++) {
		const struct frame_variable variable = flow->frame_variables.items[i];
		uint32_t slot = slot_variable(builder, variable.start);
		bool is_in_slot = slot != NO_INDEX && variable.size == builder->set->word_size;
		const struct binding binding = {
			.shape = is_in_slot ? pointee_at(builder, variable.shape, variable.offset) : NULL,
			.range = variable.range,
			.variable = slot,
			.inputs = SLOTS_BIT,
		};

		if (!add_binding(builder, binding, variable.scope))
			return false;
		/* What is only spilled there is not an object in memory. */
		if (!is_in_slot ||
		    (variable.range.end == UINT64_MAX && variable.shape->kind != SHAPE_POINTER))
			flow->frame_variables.items[kept++] = variable;
	}
	flow->frame_variables.count = kept;
	return true;
}

void apply_binding(struct builder *builder, struct binding *binding, uint32_t step, const struct value *state)
{
	struct flow_graph *flow = builder->flow;
	struct value value =
		binding->operations ? evaluate(builder, binding, step, state) : state[binding->variable];
	const struct fact fact = { .shape = binding->shape,
				   .offset = wrapping_difference(0, value.constant),
				   .range = binding->range,
				   .step = step,
				   .next = flow->nodes.items[value.node].first_fact };

	if (value.node == NODE_ZERO || value.node == NODE_UNDEFINED)
		return;
	if (binding->last_fact != NO_INDEX && binding->last_node == value.node) {
		const struct fact *last = &flow->facts.items[binding->last_fact];

		if (last->offset == fact.offset &&
		    flow_dominates(flow, flow->steps.items[last->step].block, flow->steps.items[step].block))
			return;
	}
	if (!types_check(flow->types, vector_push(&flow->facts, fact)))
		return;
	binding->last_node = value.node;
	binding->last_fact = flow->nodes.items[value.node].first_fact = flow->facts.count - 1;
}
