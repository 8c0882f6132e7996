#include "dwarf/format/package.h"

/* Column numbers that GNU's version 2 and DWARF 5 share. Version 5 has no types column. */
enum {
	COLUMN_INFO = 1,
	COLUMN_TYPES = 2,
	MOST_COLUMNS = 16,
};

struct index {
	struct span bytes;
	bool big_endian, is_dwarf5;
	uint64_t columns, rows, slots;
	uint64_t ids, row_numbers, offsets; /* where the tables start; row 0 of the last names the columns */
};

static uint64_t number_at(const struct index *index, uint64_t offset, unsigned size)
{
	struct cursor cursor = cursor_at(index->bytes, offset, index->big_endian);

	return cursor_unsigned(&cursor, size);
}

static int section_of_column(uint64_t column, bool is_dwarf5)
{
	switch (column) {
	case 3:
		return DEBUG_ABBREV;
	case 4:
		return DEBUG_LINE;
	case 5:
		return is_dwarf5 ? DEBUG_LOCLISTS : DEBUG_LOC;
	case 6:
		return DEBUG_STR_OFFSETS;
	case 8:
		return is_dwarf5 ? DEBUG_RNGLISTS : -1;
	default:
		return -1;
	}
}

static bool add_row(const struct index *index, uint64_t id, uint64_t number, struct arena *arena,
		    struct map *rows)
{
	struct package_row *row = arena_zalloc(arena, sizeof(*row));

	if (!row)
		return false;
	row->id = id;
	for (uint64_t i = 0; i < index->columns; i++) {
		uint64_t column = number_at(index, index->offsets + 4 * i, 4);
		uint64_t offset = number_at(index, index->offsets + 4 * (number * index->columns + i), 4);
		int section = section_of_column(column, index->is_dwarf5);

		if (section >= 0)
			row->contributions[section] = offset;
		else if ((column == COLUMN_INFO || column == COLUMN_TYPES) &&
			 !map_put(rows, package_row_key(column == COLUMN_TYPES, offset), row))
			return false;
	}
	return true;
}

static struct dwarves_error *read_index(struct span bytes, bool big_endian, struct arena *arena,
					struct map *rows)
{
	struct index index = { bytes, big_endian };

	if (!bytes.size)
		return NULL;
	index.is_dwarf5 = number_at(&index, 0, 2) == 5;
	if (!index.is_dwarf5 && number_at(&index, 0, 4) != 2)
		return error_with_code(DWARVES_ERROR_UNSUPPORTED,
				       "the version of the package's index is not supported");
	index.columns = number_at(&index, 4, 4);
	index.rows = number_at(&index, 8, 4);
	index.slots = number_at(&index, 12, 4);
	index.ids = 16;
	index.row_numbers = index.ids + 8 * index.slots;
	index.offsets = index.row_numbers + 4 * index.slots;
	if (!index.rows)
		return NULL;
	if (index.columns > MOST_COLUMNS || index.offsets + 4 * (index.rows + 1) * index.columns > bytes.size)
		return error_new("the package's index is damaged");
	for (uint64_t slot = 0; slot < index.slots; slot++) {
		uint64_t number = number_at(&index, index.row_numbers + 4 * slot, 4);

		if (number > index.rows)
			return error_new("the package's index is damaged");
		if (number &&
		    !add_row(&index, number_at(&index, index.ids + 8 * slot, 8), number, arena, rows))
			return error_no_memory();
	}
	return NULL;
}

struct dwarves_error *package_read_indexes(const struct debug_file *file, struct arena *arena,
					   struct map *rows)
{
	return read_index(file->sections[DEBUG_CU_INDEX], file->target.big_endian, arena, rows)
		       ?: read_index(file->sections[DEBUG_TU_INDEX], file->target.big_endian, arena, rows);
}
