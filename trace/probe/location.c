/*
 * Running a DWARF expression on terms. `DW_OP_breg12 -160; DW_OP_stack_value` gives the word r12 - 160, and
 * the same without the last operation the memory there. Where the expression branches, both ways are run, and
 * joined by a selection.
 */
#include <dwarf.h>

#include "dwarves_types.h"
#include "probe/object.h"

enum {
	DEEPEST_STACK = 16,
	MOST_OPERATIONS = 512, /* that are run for one expression, which may loop */
	DEEPEST_CALL = 8,      /* of branches, frame bases and frame rules inside each other */
};

static const char damaged[] = "has a location that is damaged";
static const char not_integer[] = "is computed with floating-point or 128-bit arithmetic";

/* A term is always extended to 64 bits as its type says. The generic type has a width of 0. */
struct slot {
	const struct term *term;
	uint8_t width;
	bool is_signed;
};

struct run {
	struct evaluation *evaluation;
	struct arena *arena;
	const struct dwarves_local *local; /* NULL in a frame rule */
	uint64_t address;
	unsigned *budget, depth;

	struct slot stack[DEEPEST_STACK];
	size_t count;
	bool is_value; /* the top is the value, and not its address */
	const char *refusal;
};

static void refuse(struct run *run, const char *reason)
{
	run->refusal = run->refusal ?: reason;
}

static void push_slot(struct run *run, struct slot slot)
{
	if (slot.width)
		slot.term = term_bits(run->arena, slot.term, 0, slot.width, slot.is_signed);
	if (run->refusal)
		return;
	if (!target_has_memory(run->evaluation->target, slot.term))
		refuse(run, evaluation_failed);
	else if (run->count == DEEPEST_STACK)
		refuse(run, "has a location that is too long");
	else
		run->stack[run->count++] = slot;
}

static void push(struct run *run, const struct term *term)
{
	push_slot(run, (struct slot){ .term = term });
}

static struct slot peek(struct run *run, uint64_t depth)
{
	if (depth < run->count)
		return run->stack[run->count - 1 - depth];
	refuse(run, damaged);
	return (struct slot){ 0 };
}

static struct slot pop(struct run *run)
{
	struct slot top = peek(run, 0);

	run->count -= run->count > 0;
	return top;
}

static void push_typed(struct run *run, const struct term *term, const struct dwarves_type *type)
{
	unsigned encoding = type ? dwarves_type_encoding(type) : 0;
	uint64_t size = type ? dwarves_type_size(type) : 0;
	bool is_integer = encoding == DW_ATE_boolean || encoding == DW_ATE_UTF ||
			  (encoding >= DW_ATE_signed && encoding <= DW_ATE_unsigned_char);

	if (type && (!is_integer || !size || size > 8))
		refuse(run, not_integer);
	else
		push_slot(run, (struct slot){ .term = term,
					      .width = 8 * size,
					      .is_signed = type && dwarves_type_is_signed(type) });
}

static const struct term *register_term(struct run *run, uint64_t number)
{
	if (number >= run->evaluation->target->machine->register_count)
		refuse(run, in_float_register);
	return term_leaf(run->arena, FETCH_REGISTER, number);
}

static void run_operations(struct run *run, const struct dwarves_expression *expression, size_t first,
			   size_t end);

/* What another expression leaves on its stack. That of a register is the register's value. */
static const struct term *run_inner(struct run *run, const struct dwarves_expression *expression)
{
	struct run inner = { .evaluation = run->evaluation,
			     .arena = run->arena,
			     .local = run->local,
			     .address = run->address,
			     .budget = run->budget,
			     .depth = run->depth + 1 };

	if (!expression || expression->is_unknown || run->depth == DEEPEST_CALL) {
		refuse(run, "lies in a frame that the debug information does not describe here");
		return NULL;
	}
	run_operations(&inner, expression, 0, expression->count);

	const struct term *top = pop(&inner).term;

	if (inner.refusal)
		refuse(run, inner.refusal);
	return top;
}

static const struct term *frame_address(struct run *run)
{
	struct probe_target *target = run->evaluation->target;
	const struct body *body = run->evaluation->stop->body;
	const struct dwarves_frame_rule *rule = NULL;

	if (body && run->address >= body->root->entry_address && run->address <= body->first_described)
		return term_with(run->arena, FETCH_ADD, register_term(run, target->machine->stack_pointer),
				 target->machine->return_address_size);

	struct dwarves_error *error = dwarves_file_frame_rule(target->info.file, run->address, &rule);

	if (error && error->code == DWARVES_ERROR_UNSUPPORTED)
		error_free(error);
	else
		target_check(target, error);
	return run_inner(run, rule ? rule->cfa : NULL);
}

static void run_entry_value(struct run *run, const struct dwarves_expression *inner)
{
	const struct dwarves_operation *only = inner && inner->count == 1 ? inner->operations : NULL;
	bool is_typed = only && (only->code == DW_OP_regval_type || only->code == DW_OP_GNU_regval_type);
	struct body *body = run->evaluation->stop->body;

	if (!is_typed && !(only && ((only->code >= DW_OP_reg0 && only->code <= DW_OP_reg31) ||
				    only->code == DW_OP_regx))) {
		refuse(run, "is known only as what memory held when the function was entered");
		return;
	}

	const struct term *value = run_inner(run, inner);
	const struct flow *flow = body ? body_flow(body) : NULL;

	if (flow && flow_degree(&flow->predecessors, flow->entry))
		refuse(run, "is known only at the function's first instruction, to which a loop leads back");
	if (!body || run->address > body->first_described || run->address < body->root->entry_address)
		value = term_at_entry(run->arena, value);
	push_typed(run, value, is_typed ? only->type : NULL);
}

static void run_comparison(struct run *run, unsigned code)
{
	struct slot b = pop(run), a = pop(run);
	bool is_swapped = code == DW_OP_gt || code == DW_OP_le,
	     is_negated = code == DW_OP_ge || code == DW_OP_le || code == DW_OP_ne;
	bool is_equality = code == DW_OP_eq || code == DW_OP_ne;
	/* To flip both sign bits makes a signed comparison an unsigned one. */
	uint64_t flip = !is_equality && a.width == 64 && !a.is_signed ? UINT64_C(1) << 63 : 0;
	const struct term *left = term_with(run->arena, FETCH_XOR, is_swapped ? b.term : a.term, flip);
	const struct term *right = term_with(run->arena, FETCH_XOR, is_swapped ? a.term : b.term, flip);

	push(run, term_with(run->arena, FETCH_XOR,
			    term_binary(run->arena, is_equality ? FETCH_EQUAL : FETCH_LESS, left, right),
			    is_negated));
}

/*
 * An operation without a type works on 64 bits. clang may apply one to the register of a narrower variable,
 * whose upper bits are not its sign. A division or a shift to the right would bring those in.
 */
static bool has_lost_sign(const struct run *run, struct slot operand)
{
	const struct body *body = run->evaluation->stop->body;

	return body && body->is_from_clang && !operand.width && operand.term &&
	       operand.term->step.code != FETCH_CONSTANT && run->local &&
	       dwarves_type_size(run->local->type) < 8;
}

static void run_arithmetic(struct run *run, unsigned code)
{
	static const enum fetch_code codes[] = {
		[DW_OP_and] = FETCH_AND,
		[DW_OP_div] = FETCH_DIVIDE,
		[DW_OP_minus] = FETCH_SUBTRACT,
		[DW_OP_mod] = FETCH_MODULO,
		[DW_OP_mul] = FETCH_MULTIPLY,
		[DW_OP_or] = FETCH_OR,
		[DW_OP_plus] = FETCH_ADD,
		[DW_OP_shl] = FETCH_SHIFT_LEFT,
		[DW_OP_shr] = FETCH_SHIFT_RIGHT,
		[DW_OP_xor] = FETCH_XOR,
		[DW_OP_shra] = FETCH_SHIFT_RIGHT_SIGNED,
	};
	struct slot b = pop(run), a = pop(run);
	enum fetch_code operation = codes[code];
	struct arena *arena = run->arena;

	bool is_clangs_remainder = code == DW_OP_mod && run->evaluation->stop->body &&
				   run->evaluation->stop->body->is_from_clang;

	if (is_clangs_remainder ||
	    ((code == DW_OP_div || code == DW_OP_shra || code == DW_OP_shr) && has_lost_sign(run, a)))
		refuse(run, "is computed by an operation whose width and sign clang has not recorded");
	if (a.width && (code == DW_OP_shr || code == DW_OP_shra))
		a.term = term_bits(arena, a.term, 0, a.width, code == DW_OP_shra);
	if (a.width && !a.is_signed && code == DW_OP_div)
		operation = FETCH_DIVIDE_UNSIGNED;
	if (a.is_signed && code == DW_OP_mod) {
		b.term = term_binary(arena, FETCH_MULTIPLY, term_binary(arena, FETCH_DIVIDE, a.term, b.term),
				     b.term);
		operation = FETCH_SUBTRACT;
	}
	a.term = term_binary(arena, operation, a.term, b.term);
	push_slot(run, a);
}

static void run_unary(struct run *run, const struct dwarves_operation *operation)
{
	struct arena *arena = run->arena;
	struct slot top = pop(run);
	const struct term *negated = term_with(arena, FETCH_MULTIPLY, top.term, UINT64_MAX);

	if (operation->code == DW_OP_neg)
		top.term = negated;
	else if (operation->code == DW_OP_not)
		top.term = term_with(arena, FETCH_XOR, top.term, UINT64_MAX);
	else if (operation->code == DW_OP_plus_uconst)
		top.term = term_with(arena, FETCH_ADD, top.term, operation->operands[0]);
	else if (!top.width || top.is_signed)
		top.term = term_select(arena, term_with(arena, FETCH_LESS, top.term, 0), negated, top.term);
	push_slot(run, top);
}

static void run_load(struct run *run, uint64_t size, const struct dwarves_type *type)
{
	const struct term *address = pop(run).term;

	if (!is_power_of_two(size) || size > 8)
		refuse(run, not_integer);
	else
		push_typed(run, term_load(run->arena, address, size, false), type);
}

static void run_thread_local(struct run *run)
{
	const struct term *offset = pop(run).term, *address = NULL;

	if (offset && offset->step.code != FETCH_CONSTANT && offset->step.code != FETCH_ADDRESS)
		refuse(run, damaged);
	if (offset && !run->refusal)
		run->refusal = locate_thread_local(run->evaluation->target, offset->step.operand, &address);
	push(run, address);
}

static void run_shuffle(struct run *run, const struct dwarves_operation *operation)
{
	if (operation->code == DW_OP_drop) {
		pop(run);
	} else if (operation->code == DW_OP_swap || operation->code == DW_OP_rot) {
		size_t moved = operation->code == DW_OP_swap ? 1 : 2;
		struct slot top = peek(run, 0);

		peek(run, moved);
		if (run->refusal)
			return;
		memmove(&run->stack[run->count - moved], &run->stack[run->count - moved - 1],
			moved * sizeof(top));
		run->stack[run->count - moved - 1] = top;
	} else {
		push_slot(run, peek(run, operation->code == DW_OP_pick ? operation->operands[0]
								       : operation->code == DW_OP_over));
	}
}

/* In a kernel, the address of a per-CPU variable is an offset. Linkers leave 0 for what they have discarded.
 */
static const struct term *link_address(struct run *run, const struct dwarves_operation *operation,
				       bool is_thread_local)
{
	const struct dwarves_section *section =
		target_section_at(run->evaluation->target, operation->operands[0]);

	if (!is_thread_local && section && strncmp(section->name, ".data..percpu", 13) == 0)
		refuse(run, "is a per-CPU variable");
	else if (!is_thread_local && !section &&
		 !target_section_at(run->evaluation->target, operation->operands[0] - 1))
		refuse(run,
		       operation->operands[0] ? "has an address that is outside the file" : optimized_out);
	return term_leaf(run->arena, FETCH_ADDRESS, operation->operands[0]);
}

static void run_operation(struct run *run, const struct dwarves_operation *operation, bool is_thread_local)
{
	struct arena *arena = run->arena;
	const uint64_t *operands = operation->operands;

	switch (operation->code) {
	case DW_OP_lit0 ... DW_OP_lit31:
		push(run, term_leaf(arena, FETCH_CONSTANT, operation->code - DW_OP_lit0));
		break;
	case DW_OP_const1u ... DW_OP_consts:
		push(run, term_leaf(arena, FETCH_CONSTANT, operands[0]));
		break;
	case DW_OP_const_type:
	case DW_OP_GNU_const_type:
		push_typed(run,
			   term_leaf(arena, FETCH_CONSTANT,
				     load_unsigned(operation->bytes, min_u64(operands[1], 8), false)),
			   operation->type);
		break;
	case DW_OP_addr:
		push(run, link_address(run, operation, is_thread_local));
		break;
	case DW_OP_reg0 ... DW_OP_reg31:
	case DW_OP_regx:
		push(run, register_term(run, operation->code == DW_OP_regx ? operands[0]
									   : operation->code - DW_OP_reg0));
		run->is_value = true;
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push(run, term_with(arena, FETCH_ADD, register_term(run, operation->code - DW_OP_breg0),
				    operands[0]));
		break;
	case DW_OP_bregx:
		push(run, term_with(arena, FETCH_ADD, register_term(run, operands[0]), operands[1]));
		break;
	case DW_OP_regval_type:
	case DW_OP_GNU_regval_type:
		push_typed(run, register_term(run, operands[0]), operation->type);
		break;
	case DW_OP_fbreg:
		push(run,
		     term_with(arena, FETCH_ADD,
			       run_inner(run, run->local ? dwarves_local_frame_base(run->local, run->address)
							 : NULL),
			       operands[0]));
		break;
	case DW_OP_call_frame_cfa:
		push(run, frame_address(run));
		break;
	case DW_OP_deref:
		run_load(run, 8, NULL);
		break;
	case DW_OP_deref_size:
	case DW_OP_deref_type:
	case DW_OP_GNU_deref_type:
		run_load(run, operands[0], operation->type);
		break;
	case DW_OP_convert:
	case DW_OP_GNU_convert:
	case DW_OP_reinterpret:
	case DW_OP_GNU_reinterpret:
		push_typed(run, pop(run).term, operation->type);
		break;
	case DW_OP_dup ... DW_OP_rot:
		run_shuffle(run, operation);
		break;
	case DW_OP_abs:
	case DW_OP_neg:
	case DW_OP_not:
	case DW_OP_plus_uconst:
		run_unary(run, operation);
		break;
	case DW_OP_and ... DW_OP_mul:
	case DW_OP_or:
	case DW_OP_plus:
	case DW_OP_shl ... DW_OP_xor:
		run_arithmetic(run, operation->code);
		break;
	case DW_OP_eq ... DW_OP_ne:
		run_comparison(run, operation->code);
		break;
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		run_entry_value(run, operation->inner);
		break;
	case DW_OP_form_tls_address:
	case DW_OP_GNU_push_tls_address:
		run_thread_local(run);
		break;
	case DW_OP_stack_value:
		run->is_value = true;
		break;
	case DW_OP_nop:
		break;
	case DW_OP_GNU_uninit:
		refuse(run, "has no value yet");
		break;
	case DW_OP_implicit_pointer:
	case DW_OP_GNU_implicit_pointer:
		refuse(run, "points to an object that the compiler has taken out of memory");
		break;
	case DW_OP_GNU_parameter_ref:
		refuse(run, "is a parameter that this clone is not passed");
		break;
	default:
		refuse(run,
		       target_format(run->evaluation->target,
				     "has a location with the unsupported operation %#x", operation->code));
	}
}

/* The operation that the jump at @index leads to. Past the last one, that is @end. */
static size_t jump_destination(struct run *run, const struct dwarves_expression *expression, size_t index,
			       size_t end)
{
	uint64_t offset =
		expression->operations[index].offset + 3 + expression->operations[index].operands[0];

	for (size_t i = 0; i < expression->count; i++)
		if (expression->operations[i].offset == offset && i <= end)
			return i;
	if (end < expression->count || offset <= expression->operations[end - 1].offset)
		refuse(run, damaged);
	return end;
}

static void run_branch(struct run *run, const struct dwarves_expression *expression, size_t index, size_t end)
{
	const struct term *condition = pop(run).term;
	size_t destination = jump_destination(run, expression, index, end);

	if (++run->depth > DEEPEST_CALL)
		refuse(run, "has a location that is too long");

	struct run taken = *run;

	run_operations(&taken, expression, destination, end);
	run_operations(run, expression, index + 1, end);

	struct slot result = pop(run);

	result.term = term_select(run->arena, condition, pop(&taken).term, result.term);
	if (taken.refusal || taken.is_value != run->is_value)
		refuse(run, taken.refusal ?: damaged);
	push_slot(run, result);
}

static void run_operations(struct run *run, const struct dwarves_expression *expression, size_t first,
			   size_t end)
{
	for (size_t i = first; i < end && !run->refusal;) {
		const struct dwarves_operation *operation = &expression->operations[i];
		unsigned next = i + 1 < end ? operation[1].code : DW_OP_nop;

		if (!*run->budget) {
			refuse(run, "has a location that is too long");
			return;
		}
		--*run->budget;
		if (operation->code == DW_OP_bra) {
			run_branch(run, expression, i, end);
			return;
		}
		if (operation->code != DW_OP_skip)
			run_operation(run, operation,
				      next == DW_OP_form_tls_address || next == DW_OP_GNU_push_tls_address);
		i = operation->code == DW_OP_skip ? jump_destination(run, expression, i, end) : i + 1;
	}
}

static void add_part(struct object *object, struct object_part part)
{
	if (object->part_count < FETCH_MOST_PIECES)
		object->parts[object->part_count++] = part;
}

static void add_bytes(struct run *run, const struct dwarves_operation *value, uint64_t bits,
		      struct object *object)
{
	uint64_t known = min_u64(bits, 8 * min_u64(value->operands[0], UINT64_C(8) * FETCH_MOST_PIECES));

	for (uint64_t at = 0; at < known; at += 64) {
		uint64_t width = min_u64(known - at, 64);
		const struct term *word =
			term_leaf(run->arena, FETCH_CONSTANT,
				  load_unsigned(value->bytes + at / 8, divide_up(width, 8), false));

		target_has_memory(run->evaluation->target, word);
		add_part(object, (struct object_part){ .kind = OBJECT_WORD, .bits = width, .term = word });
	}
	if (known < bits)
		add_part(object, (struct object_part){ .bits = bits - known, .reason = optimized_out });
}

/* @run is a fresh copy for each piece. */
static void add_piece(struct run run, const struct dwarves_expression *expression, size_t first, size_t end,
		      struct object_part part, struct object *object)
{
	if (end == first + 1 && expression->operations[first].code == DW_OP_implicit_value &&
	    !part.first_bit) {
		add_bytes(&run, &expression->operations[first], part.bits, object);
		return;
	}
	run_operations(&run, expression, first, end);
	part.term = first == end ? NULL : pop(&run).term;
	part.reason = first == end ? optimized_out : run.refusal;
	if (!part.reason)
		part.kind = run.is_value ? OBJECT_WORD : OBJECT_MEMORY;
	add_part(object, part);
}

const char *locate_local(struct evaluation *evaluation, const struct dwarves_local *local,
			 const struct dwarves_expression *expression, uint64_t address, struct object *out)
{
	unsigned budget = MOST_OPERATIONS;
	const struct run run = { .evaluation = evaluation,
				 .arena = &evaluation->target->arena,
				 .local = local,
				 .address = address,
				 .budget = &budget };
	size_t first = 0;

	*out = (struct object){ .type = local->type };
	if (!expression || !expression->count)
		return expression && expression->is_unknown ? damaged : optimized_out;
	for (size_t i = 0; i < expression->count; i++) {
		const struct dwarves_operation *piece = &expression->operations[i];
		bool is_in_bits = piece->code == DW_OP_bit_piece;

		if (!is_in_bits && piece->code != DW_OP_piece)
			continue;
		if (piece->operands[0] > UINT32_MAX || piece->operands[1] > UINT32_MAX)
			return damaged;
		add_piece(run, expression, first, i,
			  (struct object_part){ .bits = piece->operands[0] * (is_in_bits ? 1 : 8),
						.first_bit = is_in_bits ? piece->operands[1] : 0 },
			  out);
		first = i + 1;
	}
	if (!first)
		add_piece(run, expression, 0, expression->count, (struct object_part){ .bits = UINT64_MAX },
			  out);
	if (evaluation->target->error)
		return evaluation_failed;
	for (size_t i = 0; i < out->part_count; i++)
		if (out->parts[i].kind != OBJECT_MISSING)
			return NULL;
	return out->part_count ? out->parts[0].reason : optimized_out;
}

const char *locate_frame(struct evaluation *evaluation, uint64_t address, const struct term **out)
{
	unsigned budget = MOST_OPERATIONS;
	struct run run = { .evaluation = evaluation,
			   .arena = &evaluation->target->arena,
			   .address = address,
			   .budget = &budget };

	push(&run, frame_address(&run));
	*out = run.stack[0].term;
	return run.refusal;
}
