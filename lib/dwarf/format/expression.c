#include "dwarf/format/expression.h"

/*
 * The operands of each operation that has some: a digit for an unsigned number of so many bytes, u and s for
 * LEB128, a for an address, o for an offset, and b for as many bytes as the number before it says.
 */
static const char operands[256][4] = {
	[DW_OP_addr] = "a",
	[DW_OP_const1u] = "1",
	[DW_OP_const1s] = "1",
	[DW_OP_const2u] = "2",
	[DW_OP_const2s] = "2",
	[DW_OP_const4u] = "4",
	[DW_OP_const4s] = "4",
	[DW_OP_const8u] = "8",
	[DW_OP_const8s] = "8",
	[DW_OP_constu] = "u",
	[DW_OP_consts] = "s",
	[DW_OP_pick] = "1",
	[DW_OP_plus_uconst] = "u",
	[DW_OP_bra] = "2",
	[DW_OP_skip] = "2",
	[DW_OP_breg0... DW_OP_breg31] = "s",
	[DW_OP_regx] = "u",
	[DW_OP_fbreg] = "s",
	[DW_OP_bregx] = "us",
	[DW_OP_piece] = "u",
	[DW_OP_deref_size] = "1",
	[DW_OP_xderef_size] = "1",
	[DW_OP_call2] = "2",
	[DW_OP_call4] = "4",
	[DW_OP_call_ref] = "o",
	[DW_OP_bit_piece] = "uu",
	[DW_OP_implicit_value] = "ub",
	[DW_OP_implicit_pointer] = "os",
	[DW_OP_addrx] = "u",
	[DW_OP_constx] = "u",
	[DW_OP_entry_value] = "ub",
	[DW_OP_const_type] = "u1b",
	[DW_OP_regval_type] = "uu",
	[DW_OP_deref_type] = "1u",
	[DW_OP_xderef_type] = "1u",
	[DW_OP_convert] = "u",
	[DW_OP_reinterpret] = "u",
	[DW_OP_GNU_implicit_pointer] = "os",
	[DW_OP_GNU_entry_value] = "ub",
	[DW_OP_GNU_const_type] = "u1b",
	[DW_OP_GNU_regval_type] = "uu",
	[DW_OP_GNU_deref_type] = "1u",
	[DW_OP_GNU_convert] = "u",
	[DW_OP_GNU_reinterpret] = "u",
	[DW_OP_GNU_parameter_ref] = "4",
	[DW_OP_GNU_addr_index] = "u",
	[DW_OP_GNU_const_index] = "u",
	[DW_OP_GNU_variable_value] = "o",
};

static uint64_t read_operand(struct cursor *cursor, char kind, struct unit_format format)
{
	if (kind == 'u' || kind == 's')
		return cursor_leb128(cursor, kind == 's');
	if (kind == 'a' || (kind == 'o' && format.version == 2))
		return cursor_unsigned(cursor, format.address_size);
	return cursor_unsigned(cursor, kind == 'o' ? format.offset_size : kind - '0');
}

struct operation operation_read(struct cursor *cursor, struct unit_format format)
{
	struct operation operation = { cursor_unsigned(cursor, 1) };
	const char *kinds = operands[operation.code];

	for (unsigned i = 0; kinds[i]; i++) {
		if (kinds[i] == 'b') {
			operation.block = cursor->at;
			cursor_skip(cursor, i == 1 ? operation.first : operation.second);
		} else {
			*(i ? &operation.second : &operation.first) = read_operand(cursor, kinds[i], format);
		}
	}
	return operation;
}

static struct dwarves_location located(enum dwarves_location_kind kind, uint64_t number, uint64_t value)
{
	return (struct dwarves_location){ kind, min_u64(number, UINT16_MAX), .value = (int64_t)value };
}

static struct dwarves_location computed(void)
{
	return located(DWARVES_COMPUTED, 0, 0);
}

static struct dwarves_location register_operation(struct operation operation)
{
	if (operation.code >= DW_OP_reg0 && operation.code <= DW_OP_reg31)
		return located(DWARVES_IN_REGISTER, operation.code - DW_OP_reg0, 0);
	if (operation.code >= DW_OP_breg0 && operation.code <= DW_OP_breg31)
		return located(DWARVES_AT_REGISTER, operation.code - DW_OP_breg0, operation.first);
	if (operation.code == DW_OP_regx || operation.code == DW_OP_bregx)
		return located(operation.code == DW_OP_regx ? DWARVES_IN_REGISTER : DWARVES_AT_REGISTER,
			       operation.first, operation.second);
	return computed();
}

static struct dwarves_location entry_value_operation(struct operation operation, struct unit_format format)
{
	struct cursor inner =
		cursor_at((struct span){ operation.block, operation.first }, 0, format.big_endian);
	struct operation first = operation_read(&inner, format);
	struct dwarves_location location = register_operation(first);

	if (inner.overrun || cursor_left(&inner))
		return computed();
	if (first.code == DW_OP_regval_type || first.code == DW_OP_GNU_regval_type)
		return located(DWARVES_ENTRY_VALUE, first.first, 0);
	return location.kind == DWARVES_IN_REGISTER
		       ? located(DWARVES_ENTRY_VALUE, location.register_number, 0)
		       : computed();
}

/* A number on the stack is an address, until something says otherwise. */
static struct dwarves_location first_operation(struct operation operation, const struct unit_lists *lists,
					       const struct dwarves_location *frame_base)
{
	uint64_t number = operation.first;

	switch (operation.code) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return located(DWARVES_AT_ADDRESS, 0, operation.code - DW_OP_lit0);
	case DW_OP_const1s:
	case DW_OP_const2s:
	case DW_OP_const4s:
		return located(DWARVES_AT_ADDRESS, 0,
			       extend_sign(number, 8 * (operands[operation.code][0] - '0')));
	case DW_OP_addr:
	case DW_OP_const1u:
	case DW_OP_const2u:
	case DW_OP_const4u:
	case DW_OP_const8u ... DW_OP_consts:
		return located(DWARVES_AT_ADDRESS, 0, number);
	case DW_OP_addrx:
	case DW_OP_constx:
	case DW_OP_GNU_addr_index:
	case DW_OP_GNU_const_index:
		return lists_address(lists, (struct value){ VALUE_ADDRESS_INDEX, number }, &number)
			       ? located(DWARVES_AT_ADDRESS, 0, number)
			       : computed();
	case DW_OP_call_frame_cfa:
		return located(DWARVES_ON_STACK, 0, 0);
	case DW_OP_fbreg:
		return frame_base ? located(frame_base->kind, frame_base->register_number,
					    frame_base->value + number)
				  : computed();
	case DW_OP_implicit_value:
		return number <= 8 ? located(DWARVES_CONSTANT, 0,
					     load_unsigned(operation.block, number, lists->format.big_endian))
				   : computed();
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		return entry_value_operation(operation, lists->format);
	default:
		return register_operation(operation);
	}
}

static struct dwarves_location later_operation(struct dwarves_location so_far, struct operation operation)
{
	bool is_number = so_far.kind == DWARVES_AT_ADDRESS;

	switch (operation.code) {
	case DW_OP_GNU_uninit:
	case DW_OP_nop:
		return so_far;
	case DW_OP_form_tls_address:
	case DW_OP_GNU_push_tls_address:
		return is_number ? located(DWARVES_AT_THREAD_OFFSET, 0, so_far.value) : computed();
	case DW_OP_plus_uconst:
		return is_number || so_far.kind == DWARVES_AT_REGISTER || so_far.kind == DWARVES_ON_STACK
			       ? located(so_far.kind, so_far.register_number, so_far.value + operation.first)
			       : computed();
	case DW_OP_stack_value:
		if (so_far.kind == DWARVES_AT_REGISTER && !so_far.value)
			return located(DWARVES_IN_REGISTER, so_far.register_number, 0);
		return is_number			    ? located(DWARVES_CONSTANT, 0, so_far.value)
		       : so_far.kind == DWARVES_ENTRY_VALUE ? so_far
							    : computed();
	default:
		return computed();
	}
}

struct dwarves_location expression_read(struct cursor *cursor, const struct unit_lists *lists,
					const struct dwarves_location *frame_base)
{
	struct dwarves_location location = { DWARVES_OPTIMIZED_OUT };
	uint64_t piece_bits = 0;
	bool is_value = false;

	while (cursor_left(cursor)) {
		struct operation operation = operation_read(cursor, lists->format);

		if (cursor->overrun) {
			cursor->at = cursor->end;
			return computed();
		}
		if (operation.code == DW_OP_piece || operation.code == DW_OP_bit_piece) {
			piece_bits = operation.first * (operation.code == DW_OP_piece ? 8 : 1);
			/* Bits from the middle of something. */
			location = operation.second ? computed() : location;
			break;
		}
		is_value |= operation.code == DW_OP_stack_value;
		location = location.kind == DWARVES_OPTIMIZED_OUT
				   ? first_operation(operation, lists, frame_base)
				   : later_operation(location, operation);
	}
	/* Otherwise the value on entry is only the address. */
	if (location.kind == DWARVES_ENTRY_VALUE && !is_value)
		location = computed();
	location.piece_bits = piece_bits;
	return location;
}
