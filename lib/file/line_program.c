#include "file/line_program.h"

#include <dwarf.h>

#include "file/discarded.h"

struct line_program {
	struct cursor cursor;
	const uint8_t *operand_counts; /* of the standard opcodes, from 1 on */
	uint8_t instruction_size, line_range, first_special_opcode;
	int8_t line_base;
	bool starts_as_statement;
	bool has_code_at_zero;

	struct line_row state;
	bool is_in_sequence, is_discarded;
};

static ALWAYS_INLINE void start_sequence(struct line_program *program)
{
	program->state =
		(struct line_row){ .file = 1, .line = 1, .is_statement = program->starts_as_statement };
	program->is_in_sequence = program->is_discarded = false;
}

static struct line_program read_header(const struct debug_file *sections, uint64_t offset,
				       bool has_code_at_zero)
{
	struct cursor section =
		cursor_at(sections->sections[DEBUG_LINE], offset, sections->target.big_endian);
	unsigned offset_size;
	struct cursor header = take_initial_length(&section, &offset_size);
	unsigned version = cursor_unsigned(&header, 2);

	cursor_skip(&header, version >= 5 ? 2 : 0); /* the sizes of addresses and segments */

	uint64_t header_length = cursor_unsigned(&header, offset_size);
	struct line_program program = { .cursor = header, .has_code_at_zero = has_code_at_zero };

	cursor_skip(&program.cursor, header_length);
	program.instruction_size = cursor_unsigned(&header, 1);
	cursor_skip(&header, version >= 4 ? 1 : 0); /* operations in an instruction, on VLIW machines */
	program.starts_as_statement = cursor_unsigned(&header, 1);
	program.line_base = (int8_t)cursor_unsigned(&header, 1);
	program.line_range = cursor_unsigned(&header, 1);
	program.first_special_opcode = cursor_unsigned(&header, 1);
	program.operand_counts = header.at;
	cursor_skip(&header, (uint8_t)(program.first_special_opcode - 1));
	program.cursor.overrun |= section.overrun || header.overrun || version < 2 || version > 5 ||
				  !program.line_range || !program.first_special_opcode;
	start_sequence(&program);
	return program;
}

static ALWAYS_INLINE void advance(struct line_program *program, uint64_t instructions)
{
	program->state.start += instructions * program->instruction_size;
	if (instructions)
		program->state.view = 0;
}

/* Returns whether it ends the sequence. */
static ALWAYS_INLINE bool run_extended(struct line_program *program)
{
	uint64_t length = cursor_uleb(&program->cursor);
	struct cursor instruction = program->cursor;

	if (!cursor_skip(&program->cursor, length) || !length)
		return false;

	unsigned opcode = cursor_unsigned(&instruction, 1), size = min_u64(length - 1, 8);

	if (opcode == DW_LNE_set_address && size) {
		uint64_t address = cursor_unsigned(&instruction, size);

		if (!program->is_in_sequence)
			program->is_discarded =
				address ? address_is_tombstone(address, size) : !program->has_code_at_zero;
		program->is_in_sequence = true;
		program->state.start = address;
		program->state.view = 0;
	}
	return opcode == DW_LNE_end_sequence;
}

static ALWAYS_INLINE void run_standard(struct line_program *program, unsigned opcode)
{
	struct cursor *cursor = &program->cursor;
	struct line_row *state = &program->state;

	switch (opcode) {
	case DW_LNS_advance_pc:
		advance(program, cursor_uleb(cursor));
		break;
	case DW_LNS_advance_line:
		state->line += cursor_sleb(cursor);
		break;
	case DW_LNS_set_file:
		state->file = cursor_uleb(cursor);
		break;
	case DW_LNS_set_column:
		state->column = cursor_uleb(cursor);
		break;
	case DW_LNS_negate_stmt:
		state->is_statement = !state->is_statement;
		break;
	case DW_LNS_const_add_pc:
		advance(program, (UINT8_MAX - program->first_special_opcode) / program->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		/* The one way to move on without starting the views anew. */
		state->start += cursor_unsigned(cursor, 2);
		break;
	case DW_LNS_set_prologue_end:
		state->ends_prologue = true;
		break;
	default:
		for (unsigned i = 0; i < program->operand_counts[opcode - 1]; i++)
			cursor_uleb(cursor);
	}
}

static ALWAYS_INLINE void run_special(struct line_program *program, unsigned opcode)
{
	unsigned adjusted = opcode - program->first_special_opcode;

	advance(program, adjusted / program->line_range);
	program->state.line += program->line_base + adjusted % program->line_range;
}

/* End the run that starts at *@first, if it has rows. False when out of memory. */
static bool end_run(struct line_rows *out, size_t *first)
{
	const struct line_run run = { .first = *first, .end = out->rows.count };

	*first = run.end;
	return run.first == run.end || vector_push(&out->runs, run);
}

/* A row ends where the next one starts. The last of a sequence is no row, but only such an end. */
static ALWAYS_INLINE bool add_row(const struct line_row *state, bool ends_sequence, struct line_rows *out,
				  size_t *first)
{
	bool goes_back = false;

	if (out->rows.count > *first) {
		struct line_row *last = &out->rows.items[out->rows.count - 1];

		goes_back = state->start < last->start;
		last->end = max_u64(last->start, state->start);
	}
	if (unlikely(ends_sequence || goes_back) && !end_run(out, first))
		return false;
	if (ends_sequence)
		return true;
	if (unlikely(out->rows.count == out->rows.capacity) &&
	    !vector_reserve(&out->rows, 2 * out->rows.count + 1))
		return false;

	/* To copy the whole, just after parts of it were written, would stall the processor. */
	struct line_row *row = &out->rows.items[out->rows.count++];

	row->start = row->end = state->start;
	row->file = state->file;
	row->line = state->line;
	row->column = state->column;
	row->view = state->view;
	row->is_statement = state->is_statement;
	row->ends_prologue = state->ends_prologue;
	return true;
}

struct dwarves_error *line_program_run(const struct debug_file *sections, uint64_t offset,
				       bool has_code_at_zero, struct line_rows *out)
{
	struct line_program program = read_header(sections, offset, has_code_at_zero);
	size_t first = 0;

	out->rows.count = out->runs.count = 0;
	while (!program.cursor.overrun && cursor_left(&program.cursor)) {
		unsigned opcode = *program.cursor.at++;
		bool ends_sequence = false;

		if (opcode >= program.first_special_opcode) {
			run_special(&program, opcode);
		} else if (!opcode) {
			if (!(ends_sequence = run_extended(&program)))
				continue;
		} else if (opcode != DW_LNS_copy) {
			run_standard(&program, opcode);
			continue;
		}
		if (!program.is_discarded && !add_row(&program.state, ends_sequence, out, &first))
			return error_no_memory();
		program.state.view++;
		program.state.ends_prologue = false;
		if (ends_sequence)
			start_sequence(&program);
	}
	/* Nothing tells where the last row of an unfinished sequence ends. */
	out->rows.count -= out->rows.count > first;
	if (!end_run(out, &first))
		return error_no_memory();
	return program.cursor.overrun ? error_new("a line table is damaged") : NULL;
}
