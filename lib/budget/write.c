/* Lack of memory becomes the failure of the writer's text. */
#include "budget/write.h"

#include <errno.h>
#include <inttypes.h>

#include "base/cxx_name.h"
#include "base/path.h"
#include "base/utf8.h"
#include "budget/judge.h"
#include "budget/match.h"
#include "layout/layout.h"
#include "totals/totals.h"

struct budget_writer {
	struct out out;
	struct matcher matcher;
	struct judge judge;
	bool wants_offsets;
	struct map covered; /* the bodies that have a rule */

	/* Of the present rule. */
	matched_types types;
	struct arena names;
};

static bool require(struct budget_writer *writer, bool has_memory)
{
	if (!has_memory)
		writer->out.failure = ENOMEM;
	return has_memory;
}

/* ---- A name for the rule ---- */

/* Whether a budget would read @name as one name. */
static bool reads_back(const char *name)
{
	if (!*name || *name == ' ' || name[strlen(name) - 1] == ' ')
		return false;
	for (const char *at = name; *at; at += printable_length(at))
		if (!printable_length(at))
			return false;
	return !*budget_comment(name) && !pattern_is_glob(name) && !strstr(name, "file://") &&
	       !*cxx_name_find(words_of(name), ",");
}

static bool are_all_called(struct budget_writer *writer, const char *name)
{
	for (size_t i = 0; i < writer->types.count; i++) {
		const char *other = qualified_name_in(&writer->names, writer->types.items[i]);

		if (require(writer, other) && strcmp(name, other) != 0)
			return false;
	}
	return true;
}

static bool has_matched(const struct budget_writer *writer, const struct dwarves_type *type)
{
	for (size_t i = 0; i < writer->types.count; i++)
		if (budget_body(writer->types.items[i]) == budget_body(type))
			return true;
	return false;
}

static void match(struct budget_writer *writer, const char *pattern)
{
	require(writer, pattern_match(&writer->matcher, pattern, &writer->types));
}

/* The narrowest name for @type: "::s" if there is an n::s too. What it matches becomes writer->types. */
static const char *choose_pattern(struct budget_writer *writer, const struct dwarves_type *type)
{
	const char *name = qualified_name_in(&writer->names, type);

	writer->types.count = 0;
	if (!require(writer, name))
		return "";
	if (!reads_back(name))
		return name;
	match(writer, name);
	if (are_all_called(writer, name))
		return name;

	const char *rooted = path_format(&writer->names, "::%s", name);

	if (!require(writer, rooted))
		return name;
	match(writer, rooted);
	if (has_matched(writer, type))
		return rooted;
	match(writer, name);
	return name;
}

/* ---- Its limits ---- */

/* Write @limit, with the least number that all the types meet; nothing if there is none. */
static void write_limit(struct budget_writer *writer, struct limit limit)
{
	struct judge *judge = &writer->judge;

	for (size_t i = 0; i < writer->types.count; i++) {
		bool holds = limit_holds(judge, &limit, budget_body(writer->types.items[i]));
		bool is_adjustable = judge->has_actual && (!limit.is_exact || !i);

		if (is_adjustable)
			limit.number = max_u64(limit.number, judge->actual);
		else if (!holds)
			return;
	}
	out_format(&writer->out, "\t%s", limit_word(limit.kind));
	if (limit.members.count)
		out_format(&writer->out, " %s", limit.members.items[0]);
	if (limit_syntax[limit.kind].has_number)
		out_format(&writer->out, " %s %" PRIu64, limit.is_exact ? "==" : "<=", limit.number);
	out_char(&writer->out, '\n');
}

static bool is_identifier(const char *name)
{
	return *name &&
	       !name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")];
}

/* Each member's turn comes through a stack, with those of an anonymous one in its place. */
static void write_offsets(struct budget_writer *writer, const struct dwarves_type *body)
{
	VECTOR(const struct dwarves_member *) stack = { 0 };
	struct map opened = { 0 };

	while (!writer->out.failure) {
		if (body && body->layout && !map_get(&opened, (uintptr_t)body)) {
			require(writer, map_put(&opened, (uintptr_t)body, body));
			for (uint32_t i = body->layout->count; i--;)
				require(writer, vector_push(&stack, &body->layout->members[i].info));
		}
		if (!stack.count)
			break;

		const struct dwarves_member *member = stack.items[--stack.count];
		bool is_bit_field = member->flags & DWARVES_MEMBER_BITFIELD;
		char *name = (char *)member->name;

		body = name || (member->flags & DWARVES_MEMBER_BASE) ? NULL : budget_body(member->type);
		if (name && is_identifier(name))
			write_limit(writer,
				    (struct limit){ .kind = is_bit_field ? LIMIT_BIT_OFFSET : LIMIT_OFFSET,
						    .members = { .items = &name, .count = 1 },
						    .is_exact = true });
	}
	vector_free(&stack);
	map_free(&opened);
}

static void write_limits(struct budget_writer *writer)
{
	write_limit(writer, (struct limit){ .kind = LIMIT_SIZE });
	write_limit(writer, (struct limit){ .kind = LIMIT_HOLES });
	if (!writer->wants_offsets)
		return;
	write_limit(writer, (struct limit){ .kind = LIMIT_NO_PADDING });
	write_offsets(writer, budget_body(writer->types.items[0]));
}

static void write_left_out(struct out *out, const char *name, const char *reason)
{
	out_format(out, "\n# Left out, as %s: ", reason);
	out_name(out, name);
	out_char(out, '\n');
}

/* Types of one name get one rule, which the largest of them meets. */
static void write_rule(struct budget_writer *writer, const struct dwarves_type *type)
{
	const char *pattern = choose_pattern(writer, type);
	struct out *out = &writer->out;
	size_t start = out->length;

	out_format(out, "\ntype %s\n", pattern);

	size_t limits_start = out->length;

	if (writer->types.count)
		write_limits(writer);
	if (out->length == limits_start) {
		out->length = start;
		write_left_out(out, pattern,
			       writer->types.count ? "its size is not known" : "a budget cannot name it");
	}
	for (size_t i = 0; i < writer->types.count; i++) {
		const struct dwarves_type *body = budget_body(writer->types.items[i]);

		require(writer, map_put(&writer->covered, (uintptr_t)body, body));
	}
	arena_reset(&writer->names);
}

/* ---- Totals ---- */

static void write_totals(struct out *out, const struct dwarves_totals *totals)
{
	const total_list *sections = &totals->rows[DWARVES_BY_SECTION];

	out_format(out, "\nprogram\n\tram <= %" PRIu64 "\n\tflash <= %" PRIu64 "\n", totals->sum.ram,
		   totals->sum.flash);
	for (size_t i = 0; i < sections->count; i++) {
		const struct dwarves_total *section = sections->items[i];

		if (section->name && reads_back(section->name))
			out_format(out, "\nsection %s\n\tsize <= %" PRIu64 "\n", section->name,
				   section->size);
		else
			write_left_out(out, section->name ?: "", "a budget cannot name this section");
	}
}

static struct dwarves_error *count_and_write_totals(struct out *out, const struct dwarves_model *model)
{
	struct dwarves_totals *totals = NULL;
	struct dwarves_error *error = totals_new(model, &totals);

	if (!error && !totals->sum.size)
		error = error_new(
			"there are no totals to write: the files have no section that takes up memory");
	for (size_t i = 0; !error && i < totals->remarks.count; i++) {
		out_text(out, "# ");
		out_name(out, totals->remarks.items[i]);
		out_char(out, '\n');
	}
	if (!error)
		write_totals(out, totals);
	totals_free(totals);
	return error;
}

struct dwarves_error *budget_write(const struct dwarves_model *model, const struct dwarves_budget_opts *opts,
				   char **text)
{
	struct budget_writer writer = {
		.matcher = { .model = model },
		.judge = { .cacheline_size = opts->cacheline_size },
		.wants_offsets = opts->flags & DWARVES_BUDGET_OFFSETS,
	};

	out_format(&writer.out, "%s %d\n# For pahole --check; its manual lists the limits.\n", BUDGET_HEADING,
		   BUDGET_VERSION);
	out_format(&writer.out, "cacheline_size %" PRIu64 "\n", opts->cacheline_size);

	struct dwarves_error *error =
		opts->flags & DWARVES_BUDGET_TOTALS ? count_and_write_totals(&writer.out, model) : NULL;

	for (size_t i = 0; !error && i < opts->type_count && !writer.out.failure; i++) {
		const struct dwarves_type *type = opts->types[i];

		if (type->key.name && !map_get(&writer.covered, (uintptr_t)budget_body(type)))
			write_rule(&writer, type);
	}
	out_char(&writer.out, '\0');
	if (!error && (writer.out.failure || writer.judge.why.failure))
		error = error_no_memory();
	if (error)
		out_discard(&writer.out);
	else
		*text = writer.out.text;
	matcher_free(&writer.matcher);
	judge_free(&writer.judge);
	map_free(&writer.covered);
	vector_free(&writer.types);
	arena_free(&writer.names);
	return error;
}
