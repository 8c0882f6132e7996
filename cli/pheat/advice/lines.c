#include "lines.h"

#include <inttypes.h>

#include "sources.h"

#define MOST_USERS_SHOWN 4

static const struct {
	enum sharing_cure cure;
	const char *word, *text;
} cures[] = {
	{ CURE_SEPARATE_MEMBERS, "separate_members",
	  "Put the members on separate cachelines: see `pheat repack`." },
	{ CURE_ALIGN_OBJECTS, "align_objects",
	  "Give each object cachelines of its own: see `pheat repack`." },
	{ CURE_PAD_ELEMENTS, "pad_elements",
	  "No order parts the elements of an array: wrap each in a struct that is aligned to a cacheline." },
	{ CURE_BY_HAND, "by_hand",
	  "No repack reaches some of these bytes: align what is written to a cacheline by hand." },
};

static const struct heat_type *type_of(const struct contended_line *line)
{
	return line->main_cell->member ? line->main_cell->member->type : NULL;
}

/* Its path; with the name of its type if that is not the line's. Without a type, its variable or its place.
 */
static void out_cell_name(struct out *out, const struct contended_line *line, const struct cell *cell)
{
	struct route route = { 0 };

	if (cell->member)
		route_find(cell->member->type, cell->offset - cell->object, cell->member->path, &route);
	if (!route.count) {
		if (cell->variable)
			out_text(out, cell->variable);
		else if (route.is_lock)
			out_format(out, "(%s)", cell->member->type->name);
		else
			out_format(out, "(byte %" PRIu64 ")", cell->offset - line->offset);
		return;
	}
	if (cell->member->type != type_of(line))
		out_format(out, "%s.", cell->member->type->name);
	out_route(out, &route, 0, false);
}

static bool has_several_objects(const struct contended_line *line)
{
	for (size_t i = 0; i < line->cells.count; i++) {
		const struct cell *cell = &line->cells.items[i];

		if (cell->member && cell->member->type == type_of(line) &&
		    cell->object != line->main_cell->object)
			return true;
	}
	return false;
}

static const char *role_of(const struct cell *cell)
{
	if (cell->is_truly_shared)
		return "true";
	return cell->is_falsely_shared ? "false" : NULL;
}

static void print_heading(struct out *out, const struct analysis *analysis, const struct contended_line *line)
{
	const struct cell *main = line->main_cell;

	out_text(out, line->verdict == SHARING_FALSE ? "False sharing in " : "True sharing in ");
	if (type_of(line)) {
		out_text(out, has_several_objects(line) ? "neighbouring objects of " : "");
		out_type_title(out, type_of(line)->type, type_of(line)->qualified_name);
	} else {
		out_text(out, main->variable ? "the cacheline of " : "memory of no known type");
		out_name(out, main->variable ?: "");
	}
	out_text(out, ": ");
	out_count(out, line->samples, "sample");
	out_format(out, " (%.1f%%)", percent_of(line->samples, analysis->advice->usages.samples));
	if (line->other_core_samples)
		out_format(out, ", %" PRIu64 " from another core's cache", line->other_core_samples);
	if (line->lines > 1)
		out_format(out, "\n  On %" PRIu64 " cachelines. The busiest, at %#" PRIx64 ", has ",
			   line->lines, line->offset);
	else
		out_format(out, "\n  The cacheline at %#" PRIx64 " has ", line->offset);
	out_count(out, line->threads.count, "thread");
	if (line->overlap >= 0)
		out_format(out, ", which overlapped %.0f%% of the time", 100 * line->overlap);
	out_text(out, line->is_in_turns ? ". They only took turns at it.\n\n" : ".\n\n");
}

static void print_user(struct out *out, const struct analysis *analysis, const struct cell_user *user)
{
	const struct thread *thread = activity_thread(&analysis->advice->activity, user->tid);
	uint64_t start = out_position(out);

	out_format(out, "%7d ", (int32_t)user->tid);
	out_printable(out, thread ? thread->name : "");
	out_pad(out, start + 24);
	out_format(out, "%-6s %7" PRIu64 "  ", user->writes || user->implied_writes ? "writes" : "reads",
		   user->reads + user->writes);
	out_source(out, &user->code);
	out_char(out, '\n');
}

static void print_cell(struct out *out, const struct analysis *analysis, const struct contended_line *line,
		       const struct cell *cell, uint64_t name_width)
{
	uint64_t start = out_position(out), indent = 23 + name_width;
	struct out name = { 0 };

	out_cell_name(&name, line, cell);
	out_format(out, "  %5" PRIu64 " %4" PRIu64 "  %-6s  ", cell->offset - line->offset, cell->size,
		   role_of(cell) ?: "");
	out_printable(out, require_text(&name));
	out_discard(&name);
	for (size_t i = 0; i < cell->users.count && i <= MOST_USERS_SHOWN; i++, start = out_position(out)) {
		out_pad(out, start + indent);
		if (i < MOST_USERS_SHOWN || cell->users.count == i + 1)
			print_user(out, analysis, &cell->users.items[i]);
		else
			out_format(out, "%7s and %zu more threads\n", "", cell->users.count - i);
	}
}

void line_print(struct out *out, const struct analysis *analysis, const struct contended_line *line)
{
	uint64_t width = strlen("member");

	for (size_t i = 0; i < line->cells.count; i++) {
		struct out name = { 0 };

		out_cell_name(&name, line, &line->cells.items[i]);
		width = max_u64(width, strlen(require_text(&name)));
		out_discard(&name);
	}
	print_heading(out, analysis, line);
	out_format(out, "   byte size  shared  %-*s  thread %15s %-6s samples  source\n", (int)width,
		   "member", "", "access");
	for (size_t i = 0; i < line->cells.count; i++)
		print_cell(out, analysis, line, &line->cells.items[i], width);
	out_char(out, '\n');
	if (line->verdict == SHARING_TRUE)
		out_text(out, "  The threads use the same bytes, so no order helps, and parting them costs "
			      "more.\n");
	for (size_t i = 0; i < ARRAY_SIZE(cures); i++)
		if (line->cures & cures[i].cure)
			out_format(out, "  %s\n", cures[i].text);
}

static void json_cell_name(struct out *out, const char *key, const struct contended_line *line,
			   const struct cell *cell)
{
	struct out name = { 0 };

	out_cell_name(&name, line, cell);
	json_string(out, key, require_text(&name));
	out_discard(&name);
}

static void json_cell(struct out *out, const struct contended_line *line, const struct cell *cell,
		      bool is_for_page)
{
	json_open_object(out, NULL);
	json_cell_name(out, "member", line, cell);
	json_number(out, "byte", cell->offset - line->offset);
	json_number(out, "size", cell->size);
	json_number_or_null(out, "offset", cell->offset - cell->object, cell->member);
	json_string(out, "shared", role_of(cell));
	json_open_array(out, "users");
	for (const struct cell_user *user = cell->users.items; user < cell->users.items + cell->users.count;
	     user++) {
		json_open_object(out, NULL);
		json_signed(out, "tid", (int32_t)user->tid);
		json_string(out, "access", user->writes || user->implied_writes ? "write" : "read");
		json_number(out, "reads", user->reads);
		json_number(out, "writes", user->writes);
		json_sources(out, &user->code, is_for_page);
		json_close_object(out);
	}
	json_close_array(out);
	json_close_object(out);
}

static void json_threads(struct out *out, const struct contended_line *line)
{
	json_open_array(out, "threads");
	for (size_t i = 0; i < line->threads.count; i++) {
		json_open_object(out, NULL);
		json_signed(out, "pid", (int32_t)line->threads.items[i]->pid);
		json_signed(out, "tid", (int32_t)line->threads.items[i]->tid);
		json_string(out, "comm", line->threads.items[i]->name);
		json_close_object(out);
	}
	json_close_array(out);
	if (line->overlap < 0)
		json_null(out, "overlap");
	else
		json_decimal(out, "overlap", line->overlap);
	json_boolean(out, "in_turns", line->is_in_turns);
}

void line_json(struct out *out, const struct contended_line *line, bool is_for_page)
{
	json_open_object(out, NULL);
	json_string(out, "type", type_of(line) ? type_of(line)->name : NULL);
	json_string(out, "name", type_of(line) ? type_of(line)->qualified_name : NULL);
	json_string(out, "variable", line->main_cell->variable);
	json_string(out, "verdict", line->verdict == SHARING_FALSE ? "false" : "true");
	json_open_array(out, "members");
	for (size_t i = 0; i < line->cells.count; i++)
		json_cell_name(out, NULL, line, &line->cells.items[i]);
	json_close_array(out);
	json_number(out, "address", line->offset);
	json_number(out, "cachelines", line->lines);
	json_number(out, "samples", line->samples);
	json_number(out, "other_core_samples", line->other_core_samples);
	json_threads(out, line);
	json_open_array(out, "cures");
	for (size_t i = 0; i < ARRAY_SIZE(cures); i++)
		if (line->cures & cures[i].cure)
			json_string(out, NULL, is_for_page ? cures[i].text : cures[i].word);
	json_close_array(out);
	json_open_array(out, "accesses");
	for (size_t i = 0; i < line->cells.count; i++)
		json_cell(out, line, &line->cells.items[i], is_for_page);
	json_close_array(out);
	json_close_object(out);
}

bool line_concerns(const struct contended_line *line, const struct usage *usage)
{
	for (size_t i = 0; i < usage->contended.count; i++)
		if (usage->contended.items[i] == line)
			return true;
	return false;
}
