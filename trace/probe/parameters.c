/* Locals at a stop, and what the ABI says of parameters and results. */
#include <dwarf.h>

#include "arch/arch.h"
#include "dwarves_types.h"
#include "probe/arrival.h"
#include "probe/object.h"

static const struct convention *convention_of(const struct probe_target *target)
{
	return arch_of(target->info.machine)->convention;
}

static int argument_index(const struct probe_target *target, uint64_t number)
{
	const struct convention *convention = convention_of(target);

	for (int i = 0; i < convention->integer_count; i++)
		if (convention->integer_registers[i] == number)
			return i;
	return -1;
}

static bool is_all_integers(const struct dwarves_type *type, unsigned depth)
{
	const struct dwarves_member *member;

	type = dwarves_type_strip(type);
	switch (dwarves_type_kind(type)) {
	case DWARVES_BASE:
		return dwarves_type_encoding(type) != DW_ATE_float &&
		       dwarves_type_encoding(type) != DW_ATE_complex_float &&
		       dwarves_type_encoding(type) != DW_ATE_decimal_float;
	case DWARVES_ARRAY:
		return !(dwarves_type_traits(type) & DWARVES_TRAIT_VECTOR) && depth < 16 &&
		       is_all_integers(dwarves_type_target(type), depth + 1);
	case DWARVES_STRUCT:
	case DWARVES_CLASS:
	case DWARVES_UNION:
		for (size_t i = 0; (member = dwarves_type_member(type, i)); i++)
			if (depth == 16 || i == 128 || !is_all_integers(member->type, depth + 1))
				return false;
		return !(dwarves_type_flags(type) & (DWARVES_TYPE_DECLARATION | DWARVES_TYPE_PACKED));
	default:
		return dwarves_type_kind(type) != DWARVES_OTHER && dwarves_type_kind(type) != DWARVES_VOID;
	}
}

/* How many integer registers carry a @type; 0 if it travels in another way. */
static unsigned integer_words(const struct dwarves_type *type)
{
	uint64_t size = dwarves_type_size(type);

	return size <= 16 && is_all_integers(type, 0) ? divide_up(size, 8) : 0;
}

static bool is_aggregate(const struct dwarves_type *type)
{
	enum dwarves_kind kind = dwarves_type_kind(dwarves_type_strip(type));

	return kind == DWARVES_STRUCT || kind == DWARVES_CLASS || kind == DWARVES_UNION;
}

static const char *in_registers(struct probe_target *target, const struct dwarves_type *type,
				const unsigned *numbers, unsigned count, struct object *out)
{
	*out = (struct object){ .type = type, .part_count = count, .raw_bits = 64 };
	for (unsigned i = 0; i < count; i++) {
		out->parts[i] =
			(struct object_part){ .kind = OBJECT_WORD,
					      .bits = 64,
					      .term = term_leaf(&target->arena, FETCH_REGISTER, numbers[i]) };
		target_has_memory(target, out->parts[i].term);
	}
	return target->error ? evaluation_failed : NULL;
}

static const char *in_argument_registers(struct probe_target *target, const struct dwarves_type *type,
					 int first, struct object *out)
{
	const struct convention *convention = convention_of(target);
	unsigned count = type ? integer_words(type) : 1;

	if (first < 0 || !count || first + count > convention->integer_count)
		return "does not arrive in a register that a probe can read";

	const unsigned numbers[] = { convention->integer_registers[first],
				     convention->integer_registers[first + count - 1] };

	return in_registers(target, type, numbers, count, out);
}

/* At @offset in the arguments that the caller has put on the stack. */
static const char *on_callers_stack(struct probe_target *target, const struct dwarves_type *type,
				    uint64_t offset, struct object *out)
{
	const struct term *stack = term_leaf(&target->arena, FETCH_REGISTER, target->machine->stack_pointer);

	*out = object_in_memory(
		type,
		term_with(&target->arena, FETCH_ADD, stack, target->machine->return_address_size + offset),
		false);
	return target_has_memory(target, out->parts[0].term) ? NULL : evaluation_failed;
}

/* Whether an expression that is given for the whole function holds only once the frame is set up. */
static bool needs_frame(const struct dwarves_expression *expression)
{
	for (size_t i = 0; expression->range.end == UINT64_MAX && i < expression->count; i++) {
		unsigned code = expression->operations[i].code;

		if (code == DW_OP_fbreg || code == DW_OP_bregx ||
		    (code >= DW_OP_breg0 && code <= DW_OP_breg31))
			return true;
	}
	return false;
}

/* Whether a parameter stays where the caller has put it, which is then at *@offset from the frame address. */
static bool stays_on_callers_stack(struct evaluation *evaluation, const struct dwarves_local *local,
				   const struct dwarves_expression *home, int64_t *offset)
{
	uint64_t settled = evaluation->stop->body->prologue_end, base, frame_base;
	const struct term *frame;
	struct object object;
	int64_t frame_offset;

	if (local->abi_register >= 0 || home->count != 1 || home->operations[0].code != DW_OP_fbreg ||
	    locate_local(evaluation, local, home, settled, &object) ||
	    locate_frame(evaluation, settled, &frame) ||
	    !term_is_register_offset(object.parts[0].term, &base, offset) ||
	    !term_is_register_offset(frame, &frame_base, &frame_offset))
		return false;
	*offset = (int64_t)((uint64_t)*offset - frame_offset);
	return base == frame_base && *offset >= 0;
}

static enum arrival_claim claim_of(const struct probe_target *target, const struct dwarves_local *local,
				   const struct object *object)
{
	const struct object_part *first = object->parts;

	if (first->kind != OBJECT_WORD || first->term->step.code != FETCH_REGISTER)
		return CLAIM_OTHER;

	uint64_t number = first->term->step.operand;

	if (argument_index(target, number) < 0)
		return CLAIM_LATER_HOME;
	if (local->abi_register < 0)
		return CLAIM_OTHER;
	return number == (uint64_t)local->abi_register ? CLAIM_ABI_REGISTER : CLAIM_OTHER_ARGUMENT_REGISTER;
}

static const char *evaluate_arrival(struct evaluation *evaluation, const struct dwarves_local *local,
				    const struct dwarves_expression *expression, struct object *out)
{
	struct probe_target *target = evaluation->target;
	const struct body *body = evaluation->stop->body;
	enum arrival_claim claim = CLAIM_LATER_HOME;
	int64_t offset;

	if (!expression || !needs_frame(expression)) {
		const char *refusal = locate_local(evaluation, local, expression, body->first_described, out);

		if (refusal)
			return refusal;
		claim = claim_of(target, local, out);
	} else if (stays_on_callers_stack(evaluation, local, expression, &offset)) {
		return on_callers_stack(target, local->type, offset, out);
	}

	enum arrival_verdict verdict = arrival_judge(body->root->copy, claim);
	/* A class may be passed by its address. Its home is then reached through that. */
	bool is_by_address = claim == CLAIM_LATER_HOME && is_aggregate(local->type) &&
			     needs_frame(expression) &&
			     (expression->count > 1 || expression->operations[0].code != DW_OP_fbreg);

	if (verdict == ARRIVAL_AS_CLAIMED)
		return NULL;
	if (verdict == ARRIVAL_BY_ABI && !is_by_address &&
	    !in_argument_registers(target, local->type, argument_index(target, local->abi_register), out))
		return NULL;
	evaluation->wants_prologue = true;
	return "is not yet where the debug information says, as the function is entered";
}

static const char *as_on_entry(struct probe_target *target, struct object *object)
{
	for (struct object_part *part = object->parts; part < object->parts + object->part_count; part++) {
		if (part->kind == OBJECT_MEMORY && part->term->step.code != FETCH_ADDRESS)
			return "lies in a frame that is gone when the function returns";
		if (part->kind != OBJECT_WORD)
			continue;
		part->term = term_at_entry(&target->arena, part->term);
		if (!target_has_memory(target, part->term))
			return evaluation_failed;
	}
	return NULL;
}

static bool is_before_prologue(const struct stop *stop)
{
	const struct body *body = stop->body;

	return stop->address >= body->root->entry_address &&
	       (stop->address <= body->first_described || stop->address < body->prologue_end);
}

static bool is_static(const struct dwarves_expression *expression)
{
	for (size_t i = 0; i < expression->count; i++) {
		unsigned code = expression->operations[i].code;

		if ((code >= DW_OP_reg0 && code <= DW_OP_bregx) || code == DW_OP_call_frame_cfa ||
		    expression->operations[i].inner || code == DW_OP_regval_type ||
		    code == DW_OP_GNU_regval_type)
			return false;
	}
	return true;
}

const char *evaluate_local(struct evaluation *evaluation, const struct dwarves_local *local, bool is_in_scope,
			   struct object *out)
{
	const struct stop *stop = evaluation->stop;
	const struct body *body = stop->body;
	bool is_call = stop_is_call(stop),
	     is_own_parameter = local->kind == DWARVES_LOCAL_PARAMETER && stop->instance == body->root;
	uint64_t address = is_call ? body->first_described : stop->address;
	const struct dwarves_expression *expression =
		dwarves_local_expression_at_view(local, address, stop->view);
	bool is_for_whole_scope = expression && expression->range.end == UINT64_MAX;

	if (is_own_parameter &&
	    (is_call || (is_for_whole_scope && address == body->first_described && stop->view <= 1))) {
		const char *refusal = evaluate_arrival(evaluation, local, expression, out);

		return refusal || stop->kind != STOP_RETURN ? refusal : as_on_entry(evaluation->target, out);
	}
	if (is_for_whole_scope && !is_static(expression)) {
		if (!is_in_scope)
			return optimized_out;
		if (is_before_prologue(stop) && (needs_frame(expression) || address < body->prologue_end))
			return "is not yet in its place, since the function's prologue has not run";
		/* Without optimization, the first instructions of an inlined call store its parameters. */
		if (stop->kind == STOP_ENTRY && stop->instance != body->root && !body->has_markers &&
		    !body->is_from_clang)
			return "is not yet in its place, as the inlined call starts";
	}
	return locate_local(evaluation, local, expression, address, out);
}

const char *evaluate_argument_word(struct evaluation *evaluation, uint64_t index, struct object *out)
{
	struct probe_target *target = evaluation->target;
	uint64_t registers = convention_of(target)->integer_count;

	if (!stop_is_call(evaluation->stop))
		return "is known only at the entry of a function that is not inlined";

	const char *refusal = index < registers
				      ? in_argument_registers(target, NULL, (int)index, out)
				      : on_callers_stack(target, NULL, 8 * (index - registers), out);

	return refusal || evaluation->stop->kind != STOP_RETURN ? refusal : as_on_entry(target, out);
}

const char *evaluate_prototype_parameter(struct evaluation *evaluation, size_t index, struct object *out)
{
	struct probe_target *target = evaluation->target;
	const struct dwarves_type *prototype = evaluation->stop->prototype->entity->type;
	const struct dwarves_type *result = define_type(evaluation, dwarves_type_target(prototype));
	const struct convention *convention = convention_of(target);
	uint64_t next = result && dwarves_type_size(result) > 16 && !convention->result_has_own_register;

	for (size_t i = 0;; i++) {
		const struct dwarves_type *declared = dwarves_type_parameter(prototype, i),
					  *type = define_type(evaluation, declared);
		unsigned words = type ? integer_words(type) : 0;

		if (!words || (words > 1 && (next + words > convention->integer_count ||
					     dwarves_type_alignment(type) > 8)))
			return "is passed in a way that only DWARF would tell";
		if (i == index && next < convention->integer_count) {
			const char *refusal = in_argument_registers(target, type, (int)next, out);

			return refusal || evaluation->stop->kind != STOP_RETURN ? refusal
										: as_on_entry(target, out);
		}
		if (i == index) {
			const char *refusal = evaluate_argument_word(evaluation, next, out);

			out->type = declared;
			return refusal;
		}
		next += words;
	}
}

const char *evaluate_result(struct evaluation *evaluation, struct object *out)
{
	struct probe_target *target = evaluation->target;
	const struct stop *stop = evaluation->stop;
	const struct dwarves_function *function = stop->instance ? stop->instance->function : stop->prototype;
	const unsigned *registers = target->machine->result_registers;

	if (stop->kind != STOP_RETURN)
		return "is known only at %return";
	if (!function || (function->entity->flags & (DWARVES_UNTYPED | DWARVES_ASSEMBLY)))
		return in_registers(target, NULL, registers, 1, out);

	const struct dwarves_type *declared = dwarves_type_target(function->entity->type),
				  *type = define_type(evaluation, declared);

	if (type && dwarves_type_kind(type) == DWARVES_VOID)
		return "does not exist: the function returns nothing";
	if (stop->instance &&
	    (stop->instance->copy->flags & (DWARVES_COPY_CLONE | DWARVES_COPY_PART | DWARVES_COPY_NOCALL)))
		return "may have been dropped, since the compiler has changed how this copy is called";
	/* Whether a class comes back in registers depends on its constructors and destructors. */
	if (!type || !integer_words(type) || (is_aggregate(type) && function->entity->linkage_name))
		return type && dwarves_type_kind(type) == DWARVES_BASE
			       ? in_float_register
			       : "is not known to come back in integer registers";
	return in_registers(target, is_aggregate(type) ? type : declared, registers, integer_words(type),
			    out);
}
