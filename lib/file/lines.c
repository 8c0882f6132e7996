/* Each question runs the line programs that bear on it, and keeps only the rows that it wants. */
#include "file/lines.h"

#include "base/bisect.h"
#include "base/path.h"
#include "dwarf/types/source_files.h"
#include "elf/backing.h"
#include "file/bytes.h"
#include "file/code.h"
#include "file/line_program.h"
#include "file/needles.h"
#include "file/unit_table.h"

enum {
	/* A unit that is asked about more often, as a profiler does, has all its rows kept. */
	MOST_RUNS = 16,
	RUNS_BETWEEN_RELEASES = 16,
};

/* Rows by address. */
struct line_table {
	const struct dwarves_line *const *rows;
	size_t count;
	unsigned runs; /* the rows are there once it is past MOST_RUNS */
};

struct line_answers {
	struct map by_unit; /* where a unit's bytes are -> struct line_table */
	size_t runs;

	/* The unit that was run last, since questions tend to come unit by unit. */
	struct reader *reader;
	struct view *view; /* NULL if there is none */
	struct line_rows program;
};

struct row_filter {
	struct dwarves_range range;
	const char *path; /* NULL for all */
	uint64_t line;	  /* 0 for all */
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
	map_free(&answers->by_unit);
	reader_free(answers->reader);
	vector_free(&answers->program.rows);
	vector_free(&answers->program.runs);
	free(answers);
}

static bool path_ends_in(const char *path, const char *tail)
{
	size_t length = strlen(path), tail_length = strlen(tail);

	if (length < tail_length || strcmp(path + length - tail_length, tail) != 0)
		return false;
	return length == tail_length || path[length - tail_length - 1] == '/';
}

/* The rows lie in one array, in the order of their program. */
static int compare_rows(const void *left, const void *right)
{
	const struct dwarves_line *a = *(const struct dwarves_line *const *)left,
				  *b = *(const struct dwarves_line *const *)right;

	return COMPARE(a->range.start, b->range.start) ?: COMPARE(a->range.end, b->range.end) ?: COMPARE(a, b);
}

typedef VECTOR(struct dwarves_line) row_list;

/* False when out of memory. */
static bool keep_rows(struct dwarves_file *file, const row_list *rows, pointer_list *found)
{
	const struct dwarves_line *kept = arena_copy(&file->arena, rows->items, rows->count * sizeof(*kept));
	size_t first = found->count;
	bool is_sorted = true;

	if (!kept || !vector_reserve(found, first + rows->count))
		return false;
	for (size_t i = 0; i < rows->count; i++) {
		found->items[found->count++] = &kept[i];
		is_sorted &= !i || kept[i - 1].range.end <= kept[i].range.start;
	}
	if (!is_sorted)
		qsort((void *)(found->items + first), rows->count, sizeof(void *), compare_rows);
	return true;
}

static bool overlaps(const struct line_row *row, struct dwarves_range range)
{
	return row->start < range.end && (row->start >= range.start || row->end > range.start);
}

/* clang calls the directory of the compilation "." for the headers there. */
static const char *without_dot(struct reader *reader, const char *path)
{
	const char *dot = path ? strstr(path, "/./") : NULL;
	char *joined = NULL;

	if (!dot)
		return path;
	if (asprintf(&joined, "%.*s%s", (int)(dot - path), path, dot + 2) < 0)
		return reader_out_of_memory(reader);
	path = model_string(reader->model, joined, strlen(joined)) ?: reader_out_of_memory(reader);
	free(joined);
	return path;
}

/* Failure is left in the reader. */
static void filter_run(const struct line_answers *answers, struct line_run run,
		       const struct row_filter *filter, row_list *kept)
{
	struct reader *reader = answers->reader;
	const struct object *object = &answers->view->scanner.unit.container->file->backing->object;
	const struct line_row *rows = answers->program.rows.items;
	size_t first = BISECT(i, run.first, run.end, rows[i].end < filter->range.start);
	uint64_t file_number = UINT64_MAX;
	const char *path = NULL;
	bool is_wanted_file = !filter->path;

	for (size_t i = first; i < run.end && rows[i].start < filter->range.end; i++) {
		const struct line_row *row = &rows[i];

		if (!overlaps(row, filter->range) || (filter->line && row->line != filter->line))
			continue;
		if (row->file != file_number) {
			file_number = row->file;
			path = without_dot(reader, source_file_path(reader, answers->view, file_number));
			is_wanted_file = !filter->path || (path && path_ends_in(path, filter->path));
		}
		/* Rows outside all code are of functions that the linker has discarded. */
		if (!is_wanted_file || (filter->path && !bytes_are_code(object, row->start)))
			continue;

		const struct dwarves_line line = { .range = { .start = row->start, .end = row->end },
						   .file = path,
						   .line = row->line,
						   .column = row->column,
						   .is_statement = row->is_statement,
						   .ends_prologue = row->ends_prologue,
						   .view = row->view };

		if (!vector_push(kept, line))
			reader_out_of_memory(reader);
	}
}

static struct dwarves_error *run_program(struct dwarves_file *file, const struct view *view)
{
	const struct debug_file *sections = file->for_code.dwarf.main->file;
	const struct dwarves_copy *at_zero = NULL;
	struct dwarves_error *error = NULL;

	file->lines->program.runs.count = 0;
	if (view->line_table == UINT64_MAX || !sections->sections[DEBUG_LINE].size || sections->is_split)
		return NULL;
	if (bytes_are_code(&sections->backing->object, 0) &&
	    (error = code_copy_in_unit(file, &view->scanner.unit, 0, &at_zero)))
		return error;
	return line_program_run(sections, view->line_table, at_zero, &file->lines->program);
}

/* The next question starts with a fresh reader after a failure. */
static struct dwarves_error *take_failure(struct line_answers *answers, struct dwarves_error *error)
{
	if (!error) {
		error = answers->reader->error;
		answers->reader->error = NULL;
	}
	if (error) {
		reader_free(answers->reader);
		answers->reader = NULL;
		answers->view = NULL;
	}
	return error;
}

static struct dwarves_error *turn_to_unit(struct dwarves_file *file, const struct unit *unit)
{
	const struct debug_file *sections = file->for_code.dwarf.main->file;
	struct line_answers *answers = file->lines;

	if (answers->view && answers->view->scanner.unit.bytes.data == unit->bytes.data)
		return NULL;
	if (++answers->runs % RUNS_BETWEEN_RELEASES == 0) {
		debug_file_release(sections, sections->sections[DEBUG_LINE]);
		debug_file_release(sections, sections->sections[DEBUG_ABBREV]);
		debug_file_release(sections, sections->unit_sections[0].bytes);
	}
	if (!answers->reader && !(answers->reader = unit_table_reader(file)))
		return error_no_memory();
	answers->view = reader_open_home(answers->reader, unit);
	return take_failure(answers, answers->view ? run_program(file, answers->view) : NULL);
}

/* Add the rows of @unit that pass @filter to @found, by address. */
static struct dwarves_error *read_rows(struct dwarves_file *file, const struct unit *unit,
				       const struct row_filter *filter, pointer_list *found)
{
	struct dwarves_error *error = turn_to_unit(file, unit);
	row_list rows = { 0 };

	if (error || !file->lines->view)
		return error;
	for (size_t i = 0; i < file->lines->program.runs.count; i++)
		filter_run(file->lines, file->lines->program.runs.items[i], filter, &rows);
	error = take_failure(file->lines, NULL);
	if (!error && rows.count && !keep_rows(file, &rows, found))
		error = error_no_memory();
	vector_free(&rows);
	return error;
}

static struct dwarves_error *answer_from_unit(struct dwarves_file *file, const struct unit *unit,
					      struct dwarves_range range, struct answer *answer)
{
	pointer_list found = { 0 };
	struct dwarves_error *error = read_rows(file, unit, &(struct row_filter){ .range = range }, &found);

	if (!error)
		return answer_from_list(file, &found, true, answer);
	vector_free(&found);
	return error;
}

/* NULL when out of memory. */
static struct line_table *table_of_unit(struct dwarves_file *file, const struct unit *unit)
{
	struct line_table *table = map_get(&file->lines->by_unit, (uintptr_t)unit->bytes.data);

	if (table)
		return table;
	table = arena_zalloc(&file->arena, sizeof(*table));
	return table && map_put(&file->lines->by_unit, (uintptr_t)unit->bytes.data, table) ? table : NULL;
}

/* How many rows start before @address. */
static size_t count_before(const struct line_table *table, uint64_t address)
{
	return BISECT(i, 0, table->count, table->rows[i]->range.start < address);
}

static struct dwarves_error *rows_in_unit(struct dwarves_file *file, const struct unit *unit,
					  struct dwarves_range range, struct answer *answer)
{
	struct line_table *table = table_of_unit(file, unit);

	if (!table)
		return error_no_memory();
	if (table->runs < MOST_RUNS) {
		table->runs++;
		return answer_from_unit(file, unit, range, answer);
	}
	if (table->runs == MOST_RUNS) {
		struct answer all = { 0 };
		struct dwarves_error *error =
			answer_from_unit(file, unit, (struct dwarves_range){ .end = UINT64_MAX }, &all);

		if (error)
			return error;
		*table = (struct line_table){ .rows = all.items, .count = all.count, .runs = MOST_RUNS + 1 };
	}
	if (!table->count)
		return NULL;

	size_t first = count_before(table, range.start);

	first -= first && table->rows[first - 1]->range.end > range.start;
	*answer = (struct answer){ .items = table->rows + first,
				   .count = count_before(table, range.end) - first };
	return NULL;
}

struct dwarves_error *lines_rows_in(struct dwarves_file *file, const struct question *question,
				    struct answer *answer)
{
	const struct dwarves_range range = { .start = question->number, .end = question->end };
	struct unit_choice choice = { 0 };
	struct dwarves_error *error =
		answers_of(file) ? unit_table_choose(file, range.start, &choice) : error_no_memory();

	unit_choice_sort(&choice);
	for (size_t i = 0; !error && range.start < range.end && i < choice.units.count && !answer->count; i++)
		error = rows_in_unit(file, &choice.units.items[i].unit, range, answer);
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

static struct dwarves_error *search_tables(struct dwarves_file *file, const survey *units,
					   const struct needles *needles, const struct question *question,
					   pointer_list *found)
{
	const struct debug_file *sections = file->for_code.dwarf.main->file;
	const struct row_filter filter = { .range.end = UINT64_MAX,
					   .path = question->text,
					   .line = question->number };
	struct dwarves_error *error = NULL;
	offset_list mentions = { 0 };
	struct map seen = { 0 }; /* type units and partial units share the table of a compile unit */

	for (size_t i = 0; !error && i < units->count; i++) {
		const struct surveyed_unit *unit = &units->items[i];

		mentions.count = 0;
		if (unit->line_table == UINT64_MAX || unit_is_type_unit(&unit->unit) ||
		    map_get(&seen, unit->line_table))
			continue;

		bool has_memory = map_put(&seen, unit->line_table, unit) &&
				  needles_find(needles, header_of(sections, unit), &mentions);

		if (!has_memory)
			error = error_no_memory();
		else if (mentions.count)
			error = read_rows(file, &unit->unit, &filter, found);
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
