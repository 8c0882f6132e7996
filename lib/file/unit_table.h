/*
 * Which unit has what: the code at an address, a line table, a part of .debug_str_offsets.
 *
 * For addresses, .debug_aranges tells that without a look at any unit. But clang leaves it out, and a program
 * may mix compilers. So the first address that it lacks, like any other question here, starts a survey of the
 * DIE that heads each unit.
 */
#pragma once

#include "file/file.h"

struct surveyed_unit {
	struct unit unit;
	const char *directory; /* of the compilation, or NULL */
	uint64_t line_table;   /* UINT64_MAX if it has none */
	uint64_t str_offsets_base;
};

typedef VECTOR(struct surveyed_unit) survey;

/* These need the file's lock. */

/* The units of @dwarf in order, but for damaged ones. They last as long as the file. */
struct dwarves_error *unit_table_survey(struct dwarves_file *file, const struct open_dwarf *dwarf,
					const survey **out);

/*
 * Add the units that may have code at @address to @choice, in any order. There are several where the linker
 * has merged equal functions.
 */
struct dwarves_error *unit_table_choose(struct dwarves_file *file, uint64_t address,
					struct unit_choice *choice);

/* A reader for the DIEs that head units, whose strings last as long as the file. NULL when out of memory. */
struct reader *unit_table_reader(struct dwarves_file *file);

/* Put the units of @choice in the order of the file, each once. Of repeats, no mentions are kept. */
void unit_choice_sort(struct unit_choice *choice);

/* Accepts NULL. */
void unit_table_free(struct unit_table *table);
