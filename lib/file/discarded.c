#include "file/discarded.h"

#include "elf/backing.h"
#include "file/bytes.h"
#include "file/code.h"

static const struct debug_file *sections_of(const struct dwarves_file *file)
{
	return file->for_code.dwarf.main->file;
}

/* Some linkers write -1 or -2 in place of 0. */
static bool is_tombstone(uint64_t address, unsigned size)
{
	return address >= (UINT64_MAX >> (64 - 8 * size)) - 1;
}

/* False when out of memory. */
static bool overwrite(const struct debug_file *sections, const uint8_t *at, unsigned size, uint64_t number)
{
	const struct image *image = &sections->backing->object.image;
	bool is_mapped = (uintptr_t)at - (uintptr_t)image->mapping < image->mapping_size;

	if (is_mapped && !image_allow_writing(image, (struct span){ at, size }))
		return false;
	for (unsigned i = 0; i < size; i++)
		((uint8_t *)at)[sections->target.big_endian ? size - 1 - i : i] = number >> 8 * i;
	return true;
}

/* The bytes that an initial length covers. *@cursor moves past them. */
static struct cursor take_entry(struct cursor *cursor, unsigned *offset_size)
{
	uint64_t length = cursor_unsigned(cursor, 4);

	*offset_size = length == UINT32_MAX ? 8 : 4;
	if (*offset_size == 8)
		length = cursor_unsigned(cursor, 8);

	struct cursor entry = *cursor;

	cursor_skip(cursor, length);
	entry.end = cursor->at;
	return entry;
}

/* A line program, which is only stepped over here. */
struct line_program {
	struct cursor cursor;
	unsigned first_special_opcode;
	const uint8_t *operand_counts; /* of the standard opcodes, from 1 on */
};

static struct line_program start_program(const struct debug_file *sections, uint64_t offset)
{
	struct cursor section =
		cursor_at(sections->sections[DEBUG_LINE], offset, sections->target.big_endian);
	unsigned offset_size;
	struct cursor cursor = take_entry(&section, &offset_size);
	unsigned version = cursor_unsigned(&cursor, 2);

	cursor_skip(&cursor, version >= 5 ? 2 : 0);

	uint64_t header_length = cursor_unsigned(&cursor, offset_size);
	struct line_program program = { .cursor = cursor };

	cursor_skip(&program.cursor, header_length);
	cursor_skip(&cursor, version >= 4 ? 5 : 4);
	program.first_special_opcode = cursor_unsigned(&cursor, 1);
	program.operand_counts = cursor.at;
	if (!cursor_skip(&cursor, program.first_special_opcode))
		program.cursor.at = program.cursor.end;
	return program;
}

/* The next extended instruction, from its opcode on. False at the end. */
static bool next_extended(struct line_program *program, struct cursor *instruction)
{
	struct cursor *cursor = &program->cursor;

	while (cursor_left(cursor)) {
		unsigned opcode = cursor_unsigned(cursor, 1);

		if (!opcode) {
			uint64_t length = cursor_uleb(cursor);

			*instruction = *cursor;
			cursor_skip(cursor, length);
			instruction->end = cursor->at;
			return true;
		}
		if (opcode >= program->first_special_opcode)
			continue;
		if (opcode == DW_LNS_fixed_advance_pc)
			cursor_skip(cursor, 2);
		else
			for (unsigned i = 0; i < program->operand_counts[opcode - 1]; i++)
				cursor_uleb(cursor);
	}
	return false;
}

struct dwarves_error *discarded_move_lines(struct dwarves_file *file, const struct surveyed_unit *unit)
{
	const struct debug_file *sections = sections_of(file);
	struct line_program program = start_program(sections, unit->line_table);
	const struct dwarves_copy *at_zero = NULL;
	bool starts_sequence = true, is_discarded = false;
	struct dwarves_error *error = bytes_are_code(&sections->backing->object, 0)
					      ? code_copy_in_unit(file, &unit->unit, 0, &at_zero)
					      : NULL;

	for (struct cursor instruction; !error && next_extended(&program, &instruction);) {
		unsigned opcode = cursor_unsigned(&instruction, 1),
			 size = min_u64(cursor_left(&instruction), 16);

		starts_sequence |= opcode == DW_LNE_end_sequence;
		if (opcode != DW_LNE_set_address || (size != 4 && size != 8))
			continue;

		uint64_t address = load_unsigned(instruction.at, size, instruction.big_endian);

		if (starts_sequence)
			is_discarded = (!address && !at_zero) || is_tombstone(address, size);
		starts_sequence = false;
		/* libdw counts in 64 bits, so neither of these wraps around. */
		if (is_discarded &&
		    !overwrite(sections, instruction.at, size, size == 8 ? UINT64_C(1) << 63 : UINT32_MAX))
			error = error_no_memory();
	}
	return error;
}

struct dwarves_error *discarded_empty_frames(struct dwarves_file *file)
{
	const struct debug_file *sections = sections_of(file);
	struct cursor cursor = cursor_at(sections->sections[DEBUG_FRAME], 0, sections->target.big_endian);
	unsigned size = sections->target.is_64 ? 8 : 4, offset_size;
	struct answer found = { 0 };
	struct dwarves_error *error =
		bytes_are_code(&sections->backing->object, 0)
			? memo_ask_locked(file, &(struct question){ .answer = code_copy_at }, &found)
			: NULL;
	const struct dwarves_copy *at_zero = found.items;

	while (!error && cursor_left(&cursor)) {
		struct cursor entry = take_entry(&cursor, &offset_size);
		bool is_cie = cursor_unsigned(&entry, offset_size) == UINT64_MAX >> (64 - 8 * offset_size);
		uint64_t start = cursor_unsigned(&entry, size);
		const uint8_t *length_field = entry.at;
		uint64_t length = cursor_unsigned(&entry, size);
		bool is_discarded =
			start ? is_tombstone(start, size) : !at_zero || at_zero->place->size != length;

		if (!is_cie && !entry.overrun && is_discarded && !overwrite(sections, length_field, size, 0))
			error = error_no_memory();
	}
	return error;
}
