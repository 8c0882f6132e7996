/*
 * Running the line program of a unit.
 *
 * libdw 0.188 has no location views, and keeps every table that it has decoded: looking for one line of a
 * kernel's header then takes 650 MB. This keeps nothing.
 */
#pragma once

#include "base/vector.h"
#include "elf/debug_file.h"

struct line_row {
	uint64_t start, end;
	uint64_t file; /* an index into the table's header */
	uint32_t line, column, view;
	bool is_statement, ends_prologue;
};

/* Rows whose addresses ascend, from `first` up to `end` among all. */
struct line_run {
	size_t first, end;
};

/* In the order of the program, which is by address only within each run. */
struct line_rows {
	VECTOR(struct line_row) rows;
	VECTOR(struct line_run) runs;
};

/*
 * Replace @out with the rows of the program at @offset. With --gc-sections the rows of discarded functions
 * stay, and start at 0 or at a tombstone. They are passed over, but for those at 0 if the unit
 * @has_code_at_zero.
 */
struct dwarves_error *line_program_run(const struct debug_file *sections, uint64_t offset,
				       bool has_code_at_zero, struct line_rows *out);
