#include "file/unit_table.h"

#include "dwarf/code/lists.h"
#include "file/intervals.h"

enum {
	/* A function's symbol may come this far before the code that DWARF tells of: see symbol_index.h. */
	LONGEST_ENTRY_PADDING = 64,
	RELEASE_STEP = 2 << 20,
};

struct survey_result {
	const struct open_dwarf *dwarf; /* NULL until it is made */
	survey units;
	struct intervals code; /* their values are indexes of the units */
};

struct unit_table {
	bool has_aranges;
	struct intervals aranges;	 /* their values are offsets in .debug_info */
	struct survey_result surveys[2]; /* for types, and for code */
};

static struct unit_table *table_of(struct dwarves_file *file)
{
	if (!file->unit_table)
		file->unit_table = calloc(1, sizeof(*file->unit_table));
	return file->unit_table;
}

static void free_survey(struct survey_result *result)
{
	vector_free(&result->units);
	intervals_free(&result->code);
	result->dwarf = NULL;
}

void unit_table_free(struct unit_table *table)
{
	if (!table)
		return;
	intervals_free(&table->aranges);
	for (size_t i = 0; i < ARRAY_SIZE(table->surveys); i++)
		free_survey(&table->surveys[i]);
	free(table);
}

/* One unit's set. What is damaged is left out, and so left to the survey. False when out of memory. */
static bool read_arange_set(struct cursor *cursor, struct intervals *aranges)
{
	const uint8_t *start = cursor->at;
	uint64_t length = cursor_unsigned(cursor, 4);
	unsigned offset_size = length == UINT32_MAX ? 8 : 4;

	if (offset_size == 8)
		length = cursor_unsigned(cursor, 8);

	struct cursor set = *cursor;

	if (!cursor_skip(cursor, length))
		return true;
	set.end = cursor->at;

	unsigned version = cursor_unsigned(&set, 2);
	uint64_t unit_offset = cursor_unsigned(&set, offset_size);
	unsigned address_size = cursor_unsigned(&set, 1), segment_size = cursor_unsigned(&set, 1);

	if (version != 2 || segment_size || !is_power_of_two(address_size) || address_size > 8)
		return true;
	cursor_skip(&set, round_up(set.at - start, UINT64_C(2) * address_size) - (set.at - start));
	while (cursor_left(&set)) {
		uint64_t address = cursor_unsigned(&set, address_size),
			 size = cursor_unsigned(&set, address_size);

		if (!set.overrun && !intervals_add(aranges, address, address + size, unit_offset))
			return false;
	}
	return true;
}

static bool read_aranges(struct unit_table *table, const struct debug_file *file)
{
	struct cursor cursor = cursor_at(file->sections[DEBUG_ARANGES], 0, file->target.big_endian);

	while (cursor_left(&cursor)) {
		if (!read_arange_set(&cursor, &table->aranges)) {
			intervals_free(&table->aranges);
			return false;
		}
	}
	table->has_aranges = intervals_make_ready(&table->aranges);
	return table->has_aranges;
}

/* Damaged ranges count as far as they go. False when out of memory. */
static bool add_code_ranges(struct survey_result *result, const struct view *view)
{
	const struct scanner *scanner = &view->scanner;
	struct value high = die_value(scanner, &view->root, AT_high_pc);
	struct unit_lists lists;
	uint64_t start, end;

	lists_open(&lists, view, NULL);
	if (die_has(&view->root, AT_ranges)) {
		struct list_walk walk = lists_walk_ranges(&lists, die_value(scanner, &view->root, AT_ranges));

		while (list_next(&walk))
			if (!intervals_add(&result->code, walk.start, walk.end, result->units.count))
				return false;
		return true;
	}
	if (!lists_address(&lists, die_value(scanner, &view->root, AT_low_pc), &start))
		return true;
	if (!lists_address(&lists, high, &end))
		end = start + (value_is_number(high) ? high.number : 0);
	return intervals_add(&result->code, start, end, result->units.count);
}

static struct surveyed_unit describe(const struct view *view)
{
	return (struct surveyed_unit){ .unit = view->scanner.unit,
				       .directory = view->directory,
				       .line_table = view->line_table,
				       .str_offsets_base = view->scanner.str_offsets_base };
}

/* After a unit has failed to open: true if it is damaged, false if memory ran out. */
static bool forget_damage(struct reader *reader)
{
	bool is_damaged = reader->error->code != DWARVES_ERROR_NO_MEMORY;

	error_free(reader->error);
	reader->error = NULL;
	return is_damaged;
}

struct reader *unit_table_reader(struct dwarves_file *file)
{
	static const struct dwarves_load_opts no_options;

	return reader_new(file->strings, &no_options);
}

/* False when out of memory. */
static bool survey_unit(struct reader *reader, const struct unit *unit, struct survey_result *result)
{
	const struct view *view = reader_open_home(reader, unit);

	if (!view)
		return forget_damage(reader);
	return add_code_ranges(result, view) && vector_push(&result->units, describe(view));
}

static bool survey_units(struct reader *reader, struct container *container, struct survey_result *result)
{
	const uint8_t *released = container->file->unit_sections[0].bytes.data;

	for (struct unit_walk walk = { 0 };;) {
		struct unit unit;
		struct dwarves_error *error = container_next_unit(container, &walk, &unit);

		error_free(error);
		if (error)
			continue;
		if (!unit.container)
			return true;
		if (!survey_unit(reader, &unit, result))
			return false;
		if (!unit.section && unit.bytes.data - released >= RELEASE_STEP) {
			debug_file_release(container->file,
					   (struct span){ released, unit.bytes.data - released });
			released = unit.bytes.data;
		}
	}
}

/* NULL when out of memory. */
static const struct survey_result *survey_of(struct dwarves_file *file, const struct open_dwarf *dwarf)
{
	struct unit_table *table = table_of(file);
	struct survey_result *result = table ? &table->surveys[dwarf == &file->for_code.dwarf] : NULL;

	if (!result || result->dwarf)
		return result;

	struct reader *reader = unit_table_reader(file);
	bool is_whole =
		reader && survey_units(reader, dwarf->main, result) && intervals_make_ready(&result->code);

	reader_free(reader);
	if (!is_whole) {
		free_survey(result);
		return NULL;
	}
	result->dwarf = dwarf;
	return result;
}

struct dwarves_error *unit_table_survey(struct dwarves_file *file, const struct open_dwarf *dwarf,
					const survey **out)
{
	const struct survey_result *result = survey_of(file, dwarf);

	if (!result)
		return error_no_memory();
	*out = &result->units;
	return NULL;
}

/* False when out of memory. */
static bool choose_by_aranges(const struct unit_table *table, struct container *container, uint64_t address,
			      struct unit_choice *choice)
{
	struct interval_walk covering = intervals_overlapping(&table->aranges, address, address);

	for (const struct interval *range; (range = interval_next(&covering));) {
		struct unit_walk walk = { .offset = range->value };
		struct chosen_unit chosen = { 0 };

		if (walk.offset >= container->file->unit_sections[0].bytes.size)
			continue;

		struct dwarves_error *error = container_next_unit(container, &walk, &chosen.unit);

		error_free(error);
		if (!error && !vector_push(&choice->units, chosen))
			return false;
	}
	return true;
}

static bool choose_by_survey(const struct survey_result *result, uint64_t first, uint64_t last,
			     struct unit_choice *choice)
{
	struct interval_walk covering = intervals_overlapping(&result->code, first, last);

	for (const struct interval *range; (range = interval_next(&covering));)
		if (!vector_push(&choice->units,
				 (struct chosen_unit){ .unit = result->units.items[range->value].unit }))
			return false;
	return true;
}

struct dwarves_error *unit_table_choose(struct dwarves_file *file, uint64_t address,
					struct unit_choice *choice)
{
	const struct open_dwarf *dwarf;
	struct dwarves_error *error = file_dwarf(file, WANT_EVERY_SECTION, &dwarf);
	struct unit_table *table = table_of(file);
	size_t before = choice->units.count;

	if (error)
		return error;
	if (!table || (!table->has_aranges && !read_aranges(table, dwarf->main->file)) ||
	    !choose_by_aranges(table, dwarf->main, address, choice))
		return error_no_memory();

	/* Linkers leave what they discard at address 0, where it may cover the code of any other unit. */
	if (choice->units.count > before && !intervals_cover_from_zero(&table->aranges, address))
		return NULL;

	const struct survey_result *result = survey_of(file, dwarf);
	uint64_t padded = address + min_u64(LONGEST_ENTRY_PADDING, UINT64_MAX - address);

	if (!result || !choose_by_survey(result, address, address, choice) ||
	    (choice->units.count == before && !choose_by_survey(result, address, padded, choice)))
		return error_no_memory();
	return NULL;
}

static int compare_units(const void *left, const void *right)
{
	const struct unit *a = &((const struct chosen_unit *)left)->unit,
			  *b = &((const struct chosen_unit *)right)->unit;

	return COMPARE(a->section, b->section) ?: COMPARE(a->offset, b->offset);
}

void unit_choice_sort(struct unit_choice *choice)
{
	struct chosen_unit *units = choice->units.items;
	size_t kept = 0;

	vector_sort(&choice->units, compare_units);
	for (size_t i = 0; i < choice->units.count; i++) {
		if (kept && compare_units(&units[kept - 1], &units[i]) == 0)
			units[kept - 1] = (struct chosen_unit){ .unit = units[i].unit };
		else
			units[kept++] = units[i];
	}
	choice->units.count = kept;
}
