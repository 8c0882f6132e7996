#include "heat_map.h"

#include <inttypes.h>

#include "dwarves_types.h"
#include "sources.h"

#define TYPE_COLUMNS 26
#define DECLARATION_COLUMNS 48
#define MOST_SPOTS_SHOWN 12
#define MOST_LINES_LISTED 24

/* A member in its place, with the sums of its spots. */
struct row {
	const struct dwarves_member *member;
	size_t index; /* in the type of the usage */
	uint64_t reads, writes;
	size_t spots;
	bool is_hot, is_warm, is_moved, is_aligned;
	tid_vector threads; /* sorted */
};

typedef VECTOR(uint64_t) line_vector;

struct table {
	const struct heat_map *map;
	const struct dwarves_type *type;
	struct store store;
	struct row *rows;
	size_t count;
	line_vector hot_lines;
	uint64_t hot_members, hot_bytes;
};

static const struct dwarves_member *placed_member(const struct heat_map *map, size_t index)
{
	return map->plan ? dwarves_plan_new_member(map->plan, index)
			 : dwarves_type_member(map->usage->type, index);
}

uint64_t heat_map_offset(const struct heat_map *map, size_t index, uint64_t offset)
{
	return offset - dwarves_type_member(map->usage->type, index)->bit_offset / 8 +
	       placed_member(map, index)->bit_offset / 8;
}

static void mark_edits(const struct dwarves_plan *plan, struct row *row)
{
	const struct dwarves_member *old = dwarves_type_member(plan->original, row->index);

	for (size_t i = 0; dwarves_plan_step(plan, i); i++)
		row->is_moved |= dwarves_plan_step(plan, i)->member == old;
	for (size_t i = 0; dwarves_plan_aligned_member(plan, i); i++)
		row->is_aligned |= dwarves_plan_aligned_member(plan, i) == old;
}

/* The members of one type lie in one array, in their order. */
static int compare_rows(const void *left, const void *right)
{
	return COMPARE((uintptr_t)((const struct row *)left)->member,
		       (uintptr_t)((const struct row *)right)->member);
}

static int compare_numbers(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void add_hot_lines(struct table *table, const struct spot *spot)
{
	uint64_t line_size = table->map->analysis->line_size;
	uint64_t start = heat_map_offset(table->map, spot->member, spot->offset);

	for (uint64_t line = start / line_size; line <= (start + spot->size - 1) / line_size; line++)
		store_push(&table->store, &table->hot_lines, line);
}

static void add_spots(struct table *table)
{
	const struct usage *usage = table->map->usage;
	uint64_t reached = 0;
	size_t distinct = 0;

	for (size_t i = 0; i < usage->spots.count; i++) {
		const struct spot *spot = usage->spots.items[i];
		struct row *row = &table->rows[spot->member];

		row->reads += spot->reads;
		row->writes += spot->writes;
		row->spots++;
		for (size_t j = 0; j < spot->threads.count; j++)
			threads_add(&table->store, &row->threads, spot->threads.items[j]);
		row->is_warm |= spot->is_warm;
		if (!spot->is_hot)
			continue;
		table->hot_members += !row->is_hot;
		row->is_hot = true;
		table->hot_bytes +=
			max_u64(spot->offset + spot->size, reached) - max_u64(spot->offset, reached);
		reached = max_u64(reached, spot->offset + spot->size);
		add_hot_lines(table, spot);
	}
	vector_sort(&table->hot_lines, compare_numbers);
	for (size_t i = 0; i < table->hot_lines.count; i++)
		if (!distinct || table->hot_lines.items[distinct - 1] != table->hot_lines.items[i])
			table->hot_lines.items[distinct++] = table->hot_lines.items[i];
	table->hot_lines.count = distinct;
}

static void table_start(struct table *table, const struct heat_map *map)
{
	*table = (struct table){ .map = map,
				 .type = map->plan ? map->plan->result : map->usage->type,
				 .count = dwarves_type_member_count(map->usage->type) };
	table->rows = store_array(&table->store, struct row, table->count);
	require_memory(table->rows);
	for (size_t i = 0; i < table->count; i++) {
		table->rows[i] = (struct row){ .member = placed_member(map, i), .index = i };
		if (map->plan)
			mark_edits(map->plan, &table->rows[i]);
	}
	add_spots(table);
	require_memory(!table->store.has_failed);
	qsort(table->rows, table->count, sizeof(*table->rows), compare_rows);
}

static char *declaration_of(const struct dwarves_member *member, const char *name)
{
	const struct dwarves_print_opts opts = { .size = sizeof(opts), .flags = DWARVES_PRINT_QUIET };
	char *text;

	exit_on(dwarves_type_declaration(member->type, name, &opts, &text));
	return text;
}

/* As pahole has it: the type, and in a column of its own the declarator. */
static void print_declaration(struct out *out, const struct row *row, uint64_t line_size)
{
	const struct dwarves_member *member = row->member;
	char *text = declaration_of(member, member->name ? "@" : NULL);
	char *name = member->name ? strchr(text, '@') : NULL;
	uint64_t start = out_position(out);

	if (row->is_aligned)
		out_format(out, "_Alignas(%" PRIu64 ") ", line_size);
	if (name) {
		char *declarator = name - text >= 2 && strncmp(name - 2, "(*", 2) == 0 ? name - 2 : name;

		const char *type_end = declarator;

		while (type_end > text && type_end[-1] == ' ')
			type_end--;
		out_bytes(out, text, type_end - text);
		out_pad(out, start + TYPE_COLUMNS + 1);
		out_bytes(out, declarator, name - declarator);
		out_name(out, member->name);
	}
	out_text(out, name ? name + 1 : text);
	if (member->flags & DWARVES_MEMBER_BITFIELD)
		out_format(out, ":%" PRIu64, member->bit_size);
	out_text(out, member->flags & DWARVES_MEMBER_BASE ? " <ancestor>;" : ";");
	out_pad(out, start + DECLARATION_COLUMNS + 1);
	free(text);
}

static uint64_t bytes_of(const struct dwarves_member *member)
{
	return divide_up(member->bit_offset + member->bit_size, 8) - member->bit_offset / 8;
}

/* NULL for a cold member. */
static const char *warmth_name(bool is_hot, bool is_warm)
{
	if (is_hot)
		return "hot";
	return is_warm ? "warm" : NULL;
}

static void print_counts(struct out *out, uint64_t reads, uint64_t writes, size_t threads, const char *warmth)
{
	if (reads || writes || warmth)
		out_format(out, " %7" PRIu64 " %7" PRIu64 " %7zu %-3s", reads, writes, threads, warmth ?: "");
}

static bool is_whole_member(const struct spot *spot, const struct row *row)
{
	return row->member->name && strcmp(spot->path, row->member->name) == 0;
}

static void print_spots(struct out *out, const struct table *table, const struct row *row)
{
	const struct usage *usage = table->map->usage;
	size_t count = 0;

	for (size_t i = 0; i < usage->spots.count; i++) {
		const struct spot *spot = usage->spots.items[i];

		if (spot->member != row->index || is_whole_member(spot, row) ||
		    !(spot->is_hot || spot->is_warm || spot->reads || spot->writes) ||
		    ++count > MOST_SPOTS_SHOWN)
			continue;

		uint64_t start = out_position(out) + 1;

		out_text(out, "\t/*   ");
		out_name(out, spot->path);
		out_pad(out, start + DECLARATION_COLUMNS + 4);
		out_format(out, "%5" PRIu64 " %5" PRIu64,
			   heat_map_offset(table->map, spot->member, spot->offset), spot->size);
		print_counts(out, spot->reads, spot->writes, spot->threads.count,
			     warmth_name(spot->is_hot, spot->is_warm));
		out_text(out, " */\n");
	}
	if (count > MOST_SPOTS_SHOWN)
		out_format(out, "\t/*   and %zu more parts, which --json lists */\n",
			   count - MOST_SPOTS_SHOWN);
}

static void print_row(struct out *out, const struct table *table, const struct row *row, uint64_t *line)
{
	const struct dwarves_member *member = row->member;
	uint64_t line_size = table->map->analysis->line_size, offset = member->bit_offset / 8;

	if (member->hole_bytes) {
		out_text(out, "\t/* XXX ");
		out_count(out, member->hole_bytes, "byte");
		out_text(out, " hole */\n");
	}
	if (offset / line_size > *line) {
		*line = offset / line_size;
		out_format(out, "\t/* --- cacheline %" PRIu64 " boundary (%" PRIu64 " bytes)", *line,
			   *line * line_size);
		if (offset % line_size)
			out_format(out, " was %" PRIu64 " bytes ago", offset % line_size);
		out_text(out, " --- */\n");
	}
	out_char(out, '\t');
	print_declaration(out, row, line_size);
	out_format(out, "/* %5" PRIu64 " %5" PRIu64, offset, bytes_of(member));
	print_counts(out, row->reads, row->writes, row->threads.count,
		     warmth_name(row->is_hot, row->is_warm));
	out_text(out, row->is_moved ? " moved */\n" : " */\n");
	print_spots(out, table, row);
}

static void print_hot_lines(struct out *out, const struct table *table)
{
	uint64_t least = divide_up(table->hot_bytes, table->map->analysis->line_size);

	out_format(out, "\t/* hot members: %" PRIu64, table->hot_members);
	if (table->hot_members)
		out_format(out, ", hot bytes: %" PRIu64 ", hot cachelines: %zu", table->hot_bytes,
			   table->hot_lines.count);
	if (table->hot_lines.count && table->hot_lines.count <= MOST_LINES_LISTED) {
		for (size_t i = 0; i < table->hot_lines.count; i++)
			out_format(out, "%s%" PRIu64, i ? ", " : " (", table->hot_lines.items[i]);
		out_char(out, ')');
	}
	if (least < table->hot_lines.count && !table->map->usage->wishes.count)
		out_format(out, ", would fit in: %" PRIu64, least);
	out_text(out, " */\n");
}

static void print_footer(struct out *out, const struct table *table)
{
	const struct usage *usage = table->map->usage;
	const struct analysis *analysis = table->map->analysis;
	uint64_t size = dwarves_type_size(table->type);

	out_format(out, "\n\t/* size: %" PRIu64 ", cachelines: %" PRIu64 ", members: %zu */\n", size,
		   divide_up(size, analysis->line_size), table->count);
	print_hot_lines(out, table);
	if (table->map->plan)
		return;
	out_format(out, "\t/* samples: %" PRIu64 " (%.1f%% of the profile) */\n", usage->samples,
		   percent_of(usage->samples, analysis->advice->usages.samples));
	if (usage->objects)
		out_format(out, "\t/* objects seen: %" PRIu64 ", at multiples of %" PRIu64 " bytes */\n",
			   usage->objects, usage_object_alignment(usage, analysis->line_size));
	if (usage->false_lines || usage->true_lines)
		out_format(out,
			   "\t/* falsely shared cachelines: %zu, truly shared: %zu; see `pheat sharing` */\n",
			   usage->false_lines, usage->true_lines);
}

static bool aligns_struct_itself(const struct dwarves_plan *plan)
{
	return plan && !dwarves_plan_aligned_member(plan, 0) &&
	       dwarves_type_alignment(plan->result) > dwarves_type_alignment(plan->original);
}

void heat_map_print(struct out *out, const struct heat_map *map)
{
	bool is_typedef = !dwarves_type_name(map->usage->type);
	uint64_t start = out_position(out), line = 0;
	struct table table;

	table_start(&table, map);
	if (is_typedef)
		out_text(out,
			 dwarves_type_kind(table.type) == DWARVES_UNION ? "typedef union" : "typedef struct");
	else
		out_type_title(out, map->usage->type, map->usage->qualified_name);
	out_text(out, " {");
	out_pad(out, start + 8 + DECLARATION_COLUMNS + 1);
	out_text(out, "/* offset size   reads  writes threads     */\n");
	for (size_t i = 0; i < table.count; i++)
		print_row(out, &table, &table.rows[i], &line);
	print_footer(out, &table);
	out_char(out, '}');
	if (aligns_struct_itself(map->plan))
		out_format(out, " __attribute__((aligned(%" PRIu64 ")))", dwarves_type_alignment(table.type));
	if (is_typedef) {
		out_char(out, ' ');
		out_name(out, map->usage->name);
	}
	out_text(out, ";\n");
	arena_free(&table.store.arena);
}

static void json_counts(struct out *out, uint64_t reads, uint64_t writes, const tid_vector *threads,
			bool is_hot, bool is_warm)
{
	json_number(out, "reads", reads);
	json_number(out, "writes", writes);
	json_open_array(out, "threads");
	for (size_t i = 0; i < threads->count; i++)
		json_signed(out, NULL, (int32_t)threads->items[i]);
	json_close_array(out);
	json_boolean(out, "hot", is_hot);
	json_boolean(out, "warm", is_warm && !is_hot);
}

static void json_spot(struct out *out, const struct heat_map *map, const struct spot *spot)
{
	json_open_object(out, NULL);
	json_string(out, "path", spot->path);
	json_number(out, "offset", heat_map_offset(map, spot->member, spot->offset));
	json_number(out, "size", spot->size);
	json_counts(out, spot->reads, spot->writes, &spot->threads, spot->is_hot, spot->is_warm);
	json_number(out, "other_core_samples", spot->other_core_samples);
	if (!map->plan)
		json_sources(out, &spot->code, map->is_for_page);
	json_close_object(out);
}

static void json_row(struct out *out, const struct heat_map *map, const struct row *row)
{
	char *type = declaration_of(row->member, NULL), *title = member_title(row->member);

	json_open_named(out, row->member->name);
	if (map->is_for_page)
		json_string(out, "title", title);
	json_number(out, "index", row->index);
	json_string(out, "type", type);
	json_number(out, "offset", row->member->bit_offset / 8);
	json_number(out, "size", bytes_of(row->member));
	json_number(out, "bit_offset", row->member->bit_offset);
	json_number(out, "bit_size", row->member->bit_size);
	json_counts(out, row->reads, row->writes, &row->threads, row->is_hot, row->is_warm);
	if (map->plan) {
		json_boolean(out, "moved", row->is_moved);
		json_boolean(out, "aligned", row->is_aligned);
	}
	json_open_array(out, "parts");
	for (size_t i = 0; row->spots && i < map->usage->spots.count; i++)
		if (map->usage->spots.items[i]->member == row->index)
			json_spot(out, map, map->usage->spots.items[i]);
	json_close_array(out);
	json_close_object(out);
	free(title);
	free(type);
}

void heat_map_json(struct out *out, const char *key, const struct heat_map *map)
{
	const struct usage *usage = map->usage;
	struct table table;

	table_start(&table, map);
	json_open_object(out, key);
	json_string(out, "type", usage->name);
	json_string(out, "name", usage->qualified_name);
	json_number(out, "size", dwarves_type_size(table.type));
	json_number(out, "alignment", dwarves_type_alignment(table.type));
	json_number(out, "samples", usage->samples);
	json_number(out, "objects", usage->objects);
	json_number_or_null(out, "object_alignment", usage_object_alignment(usage, map->analysis->line_size),
			    usage->objects);
	json_number(out, "hot_bytes", table.hot_bytes);
	json_open_array(out, "hot_cachelines");
	for (size_t i = 0; i < table.hot_lines.count; i++)
		json_number(out, NULL, table.hot_lines.items[i]);
	json_close_array(out);
	json_open_array(out, "members");
	for (size_t i = 0; i < table.count; i++)
		json_row(out, map, &table.rows[i]);
	json_close_array(out);
	json_close_object(out);
	arena_free(&table.store.arena);
}
