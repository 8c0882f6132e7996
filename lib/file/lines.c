/* libdw runs the line program of each unit that is asked about, and its rows are copied. */
#include "file/lines.h"

#include "base/path.h"
#include "elf/dwarf_sections.h"
#include "file/bytes.h"
#include "file/discarded.h"
#include "file/libdw_calls.h"
#include "file/needles.h"
#include "file/unit_table.h"

/* The rows of one line program, by address. */
struct line_table {
	const struct dwarves_line **rows;
	size_t count;
};

struct line_answers {
	struct map by_offset; /* in .debug_line -> struct line_table */
	struct map by_unit;   /* where a unit's bytes are -> the same */
};

struct decoder {
	struct dwarves_file *file;
	Dwarf *dwarf;
	const struct surveyed_unit *unit;
	struct line_table *table;
	struct map paths; /* libdw's string -> ours */
};

static struct line_answers *answers_of(struct dwarves_file *file)
{
	if (!file->lines)
		file->lines = calloc(1, sizeof(*file->lines));
	return file->lines;
}

void line_answers_free(struct line_answers *answers)
{
	if (!answers)
		return;
	map_free(&answers->by_offset);
	map_free(&answers->by_unit);
	free(answers);
}

/* libdw puts the directory of the compilation only before the files that lie right in it. */
static const char *whole_path(struct decoder *decoder, const char *path)
{
	const char *whole = map_get(&decoder->paths, (uintptr_t)path), *directory = decoder->unit->directory;

	if (whole)
		return whole;

	size_t length = directory ? strlen(directory) : 0;
	bool is_whole =
		*path == '/' || !length || (strncmp(path, directory, length) == 0 && path[length] == '/');

	whole = is_whole ? path
			 : path_format(&decoder->file->arena, "%s/%s", directory,
				       path + (strncmp(path, "./", 2) == 0 ? 2 : 0));
	return whole && map_put(&decoder->paths, (uintptr_t)path, whole) ? whole : NULL;
}

/* False when out of memory. */
static bool copy_row(struct decoder *decoder, Dwarf_Line *line, Dwarf_Line *next, struct dwarves_line *row)
{
	const char *path = dwarf_linesrc(line, NULL, NULL);
	int number = 0, column = 0;

	*row = (struct dwarves_line){ .file = path ? whole_path(decoder, path) : NULL };
	dwarf_lineaddr(line, &row->range.start);
	dwarf_lineaddr(next, &row->range.end);
	dwarf_lineno(line, &number);
	dwarf_linecol(line, &column);
	dwarf_linebeginstatement(line, &row->is_statement);
	dwarf_lineprologueend(line, &row->ends_prologue);
	row->line = (unsigned)number;
	row->column = (unsigned)column;
	return row->file || !path;
}

static struct dwarves_error *decode(void *context)
{
	struct decoder *decoder = context;
	struct arena *arena = &decoder->file->arena;
	struct line_table *table = decoder->table;
	Dwarf_Off next_table;
	Dwarf_CU *unit = NULL;
	Dwarf_Lines *lines;
	size_t count;

	if (dwarf_next_lines(decoder->dwarf, decoder->unit->line_table, &next_table, &unit, NULL, NULL,
			     &lines, &count))
		return libdw_error("a line table");

	struct dwarves_line *rows = arena_alloc(arena, count * sizeof(*rows));

	table->rows = arena_alloc(arena, count * sizeof(void *));
	if (!rows || !table->rows)
		return error_no_memory();
	for (size_t i = 0; i + 1 < count; i++) {
		Dwarf_Line *line = dwarf_onesrcline(lines, i);
		bool ends_sequence = false;

		dwarf_lineendsequence(line, &ends_sequence);
		if (ends_sequence)
			continue;
		if (!copy_row(decoder, line, dwarf_onesrcline(lines, i + 1), rows))
			return error_no_memory();
		table->rows[table->count++] = rows++;
	}
	return NULL;
}

static struct dwarves_error *table_at(struct dwarves_file *file, const struct surveyed_unit *unit,
				      const struct line_table **out)
{
	static const struct line_table empty;
	const struct debug_file *sections = file->for_code.dwarf.main->file;
	struct decoder decoder = { .file = file, .unit = unit };
	bool is_absent =
		unit->line_table == UINT64_MAX || !sections->sections[DEBUG_LINE].size || sections->is_split;

	*out = is_absent ? &empty : map_get(&file->lines->by_offset, unit->line_table);
	if (*out)
		return NULL;
	*out = decoder.table = arena_zalloc(&file->arena, sizeof(*decoder.table));
	if (!decoder.table)
		return error_no_memory();

	struct dwarves_error *error =
		discarded_move_lines(file, unit) ?: debug_file_libdw(sections, &decoder.dwarf);

	if (!error)
		error = libdw_call(decoder.dwarf, decode, &decoder);
	map_free(&decoder.paths);
	/* Before DWARF 5, libdw has looked at every unit up to this one. */
	if (unit->unit.format.version < 5)
		debug_file_release(sections, sections->unit_sections[0].bytes);
	if (!error && !map_put(&file->lines->by_offset, unit->line_table, decoder.table))
		error = error_no_memory();
	return error;
}

static struct dwarves_error *table_of_unit(struct dwarves_file *file, const struct unit *unit,
					   const struct line_table **out)
{
	struct surveyed_unit described;

	*out = map_get(&file->lines->by_unit, (uintptr_t)unit->bytes.data);
	if (*out)
		return NULL;

	struct dwarves_error *error =
		unit_table_describe(file, unit, &described) ?: table_at(file, &described, out);

	return error || map_put(&file->lines->by_unit, (uintptr_t)unit->bytes.data, *out) ? error
											  : error_no_memory();
}

/* How many rows start before @address. */
static size_t count_before(const struct line_table *table, uint64_t address)
{
	size_t low = 0, high = table->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->rows[middle]->range.start < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct dwarves_error *lines_rows_in(struct dwarves_file *file, const struct question *question,
				    struct answer *answer)
{
	uint64_t start = question->number, end = question->end;
	struct unit_choice choice = { 0 };
	struct dwarves_error *error =
		answers_of(file) ? unit_table_choose(file, start, &choice) : error_no_memory();

	unit_choice_sort(&choice);
	for (size_t i = 0; !error && start < end && i < choice.units.count && !answer->count; i++) {
		const struct line_table *table;

		error = table_of_unit(file, &choice.units.items[i].unit, &table);
		if (error || !table->count)
			continue;

		size_t first = count_before(table, start);

		first -= first && table->rows[first - 1]->range.end > start;
		*answer = (struct answer){ .items = table->rows + first,
					   .count = count_before(table, end) - first };
	}
	vector_free(&choice.units);
	return error;
}

struct dwarves_error *lines_row_at(struct dwarves_file *file, const struct question *question,
				   struct answer *answer)
{
	const struct question one_byte = { .number = question->number, .end = question->number + 1 };
	struct answer found = { 0 };
	struct dwarves_error *error = lines_rows_in(file, &one_byte, &found);
	const struct dwarves_line *const *rows = found.items;

	if (!error && found.count && rows[found.count - 1]->range.end > question->number)
		answer->items = rows[found.count - 1];
	return error;
}

/* The name, and the offset of each string that ends in it. The linker may have made one the tail of another.
 */
static bool make_needles(const struct debug_file *sections, const char *name, struct needles *needles)
{
	const struct span tables[] = { sections->sections[DEBUG_LINE_STR], sections->sections[DEBUG_STR] };
	offset_list found = { 0 }, starts = { 0 };
	bool sound = needles_add(needles, (struct span){ (const uint8_t *)name, strlen(name) + 1 });

	needles_make_ready(needles);
	for (size_t i = 0; sound && i < ARRAY_SIZE(tables); i++) {
		found.count = 0;
		sound = needles_find(needles, tables[i], &found);
		for (size_t j = 0; sound && j < found.count; j++) {
			uint64_t start = found.items[j];

			do
				sound = vector_push(&starts, start);
			while (sound && start && tables[i].data[--start]);
		}
	}
	for (size_t i = 0; sound && i < starts.count; i++)
		sound = needles_add_offset(needles, starts.items[i], sections->target.big_endian);
	needles_make_ready(needles);
	vector_free(&found);
	vector_free(&starts);
	return sound;
}

/* The header of a unit's line table, which lists its files. */
static struct span header_of(const struct debug_file *sections, const struct surveyed_unit *unit)
{
	struct cursor cursor =
		cursor_at(sections->sections[DEBUG_LINE], unit->line_table, sections->target.big_endian);
	unsigned offset_size = cursor_unsigned(&cursor, 4) == UINT32_MAX ? 8 : 4;

	cursor_skip(&cursor, offset_size == 8 ? 8 : 0);
	cursor_skip(&cursor, cursor_unsigned(&cursor, 2) >= 5 ? 2 : 0);

	uint64_t size = cursor_unsigned(&cursor, offset_size);

	return (struct span){ cursor.at, min_u64(size, cursor_left(&cursor)) };
}

static bool path_ends_in(const char *path, const char *tail)
{
	size_t length = strlen(path), tail_length = strlen(tail);

	if (length < tail_length || strcmp(path + length - tail_length, tail) != 0)
		return false;
	return length == tail_length || path[length - tail_length - 1] == '/';
}

/* Rows outside all code are of functions that the linker has discarded. False when out of memory. */
static bool add_rows(const struct dwarves_file *file, const struct line_table *table,
		     const struct question *question, pointer_list *found)
{
	const struct object *object = &file->for_code.dwarf.main->file->backing->object;

	for (size_t i = 0; i < table->count; i++) {
		const struct dwarves_line *row = table->rows[i];

		if ((!question->number || row->line == question->number) && row->file &&
		    path_ends_in(row->file, question->text) && bytes_are_code(object, row->range.start) &&
		    !vector_push(found, row))
			return false;
	}
	return true;
}

static struct dwarves_error *search_tables(struct dwarves_file *file, const survey *units,
					   const struct needles *needles, const struct question *question,
					   pointer_list *found)
{
	const struct debug_file *sections = file->for_code.dwarf.main->file;
	struct dwarves_error *error = NULL;
	offset_list mentions = { 0 };
	struct map seen = { 0 }; /* type units and partial units share the table of a compile unit */

	for (size_t i = 0; !error && i < units->count; i++) {
		const struct surveyed_unit *unit = &units->items[i];
		const struct line_table *table;

		mentions.count = 0;
		if (unit->line_table == UINT64_MAX || unit_is_type_unit(&unit->unit) ||
		    map_get(&seen, unit->line_table))
			continue;

		bool has_memory = map_put(&seen, unit->line_table, unit) &&
				  needles_find(needles, header_of(sections, unit), &mentions);

		if (has_memory && mentions.count && !(error = table_at(file, unit, &table)))
			has_memory = add_rows(file, table, question, found);
		if (!has_memory)
			error = error_no_memory();
	}
	vector_free(&mentions);
	map_free(&seen);
	return error;
}

struct dwarves_error *lines_rows_of(struct dwarves_file *file, const struct question *question,
				    struct answer *answer)
{
	const char *name = path_base(question->text);
	const struct open_dwarf *dwarf;
	struct needles needles = { 0 };
	pointer_list found = { 0 };
	const survey *units;
	struct dwarves_error *error = file_dwarf(file, WANT_EVERY_SECTION, &dwarf);

	if (error || !*name || (error = unit_table_survey(file, dwarf, &units)))
		return error;
	error = answers_of(file) && make_needles(dwarf->main->file, name, &needles)
			? search_tables(file, units, &needles, question, &found)
			: error_no_memory();
	needles_free(&needles);
	if (!error)
		return answer_from_list(file, &found, true, answer);
	vector_free(&found);
	return error;
}
