/*
 * Running the line program of a unit, a row at a time.
 *
 * libdw 0.188 has no location views, and keeps every table that it has decoded: looking for one line of a
 * kernel's header then takes 650 MB. This keeps nothing.
 */
#pragma once

#include "elf/debug_file.h"

struct line_row {
	uint64_t start, end;
	uint64_t file; /* an index into the table's header */
	uint32_t line, column, view;
	bool is_statement, ends_prologue;
};

/* After the end, cursor.overrun tells whether the program was damaged. */
struct line_program {
	struct cursor cursor;
	const uint8_t *operand_counts; /* of the standard opcodes, from 1 on */
	uint8_t instruction_size, line_range, first_special_opcode;
	int8_t line_base;
	bool starts_as_statement;
	bool has_code_at_zero;

	struct line_row state, last; /* the last row waits for the next one, which tells where it ends */
	bool has_last, is_in_sequence, is_discarded;
};

/*
 * With --gc-sections the rows of discarded functions stay, and start at 0 or at a tombstone. They are passed
 * over, but for those at 0 if the unit @has_code_at_zero.
 */
struct line_program line_program_start(const struct debug_file *sections, uint64_t offset,
				       bool has_code_at_zero);

/* In the order of the program, which is by address only within each sequence. False at the end. */
bool line_program_next(struct line_program *program, struct line_row *row);
