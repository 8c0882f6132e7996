/* -i and -f: who holds a type, and who points to it. */
#include "command.h"
#include "pahole/reports.h"

/* What a count saturates at. It must fit in a pointer. */
#define MOST_COUNTED (UINT32_MAX / 2)

void uses_prepare(struct run *run)
{
	lookup_types(run->model, run->options->report_argument, run->options->selection.skip_missing,
		     &run->subjects);
}

/* What a typedef, qualifier or array holds by value; NULL for any other type. */
static const struct dwarves_type *unwrap(const struct dwarves_type *type)
{
	bool wraps = dwarves_type_kind(type) == DWARVES_ARRAY || dwarves_type_strip(type) != type;

	return wraps ? dwarves_type_target(type) : NULL;
}

static bool is_subject(const struct run *run, const struct dwarves_type *type)
{
	for (; type; type = unwrap(type))
		for (size_t i = 0; i < run->subjects.count; i++)
			if (types_are_namesakes(type, run->subjects.items[i]))
				return true;
	return false;
}

/* The members of a type without any name count as its holder's own. */
static bool is_spelled_in_place(const struct dwarves_type *type)
{
	for (; type; type = unwrap(type))
		if (dwarves_type_name(type))
			return false;
	return true;
}

static bool points_to_subject(const struct run *run, const struct dwarves_type *type)
{
	enum dwarves_kind kind = dwarves_type_kind(element_of(type));

	return (kind == DWARVES_POINTER || kind == DWARVES_REFERENCE || kind == DWARVES_RVALUE_REFERENCE) &&
	       is_subject(run, dwarves_type_target(element_of(type)));
}

typedef bool type_test(const struct run *run, const struct dwarves_type *type);

/* How many members of @type pass @test. Each type is counted once, and remembered as its count plus one. */
static uint64_t count_members(struct run *run, const struct dwarves_type *type, type_test *test,
			      bool at_any_depth)
{
	const struct dwarves_member *member;
	uint64_t count = count_of(run, type);

	if (count)
		return count - 1;
	for (size_t i = 0; (member = dwarves_type_member(type, i)); i++) {
		if (test(run, member->type))
			count++;
		else if (at_any_depth || is_spelled_in_place(member->type))
			count += count_members(run, element_of(member->type), test, at_any_depth);
	}
	count = min_u64(count, MOST_COUNTED);
	set_count(run, type, count + 1);
	return count;
}

void uses_show_holder(struct run *run, const struct dwarves_type *type)
{
	uint64_t count = count_members(run, dwarves_type_strip(type), is_subject, run->options->recursive);

	if (!count)
		return;
	row_start(run, type);
	if (run->report.is_json) {
		json_number(&run->report.out, "members", count);
	} else if (run->options->verbose) {
		out_text(&run->report.out, ": ");
		out_decimal(&run->report.out, count, 0);
	}
	row_end(run);
}

/* @path holds the names that lead from @holder to @type, each with a dot. */
static void show_pointers_in(struct run *run, const struct dwarves_type *holder,
			     const struct dwarves_type *type, struct out *path)
{
	const struct dwarves_member *member;
	size_t length = path->length;

	for (size_t i = 0; (member = dwarves_type_member(type, i)); i++, path->length = length) {
		out_name(path, member->name ? member->name : "");
		if (points_to_subject(run, member->type)) {
			row_start(run, holder);
			if (run->report.is_json)
				json_string(&run->report.out, "member", out_peek(path));
			else
				out_format(&run->report.out, ": %s", out_peek(path));
			row_end(run);
		} else if (is_spelled_in_place(member->type) &&
			   count_members(run, element_of(member->type), points_to_subject, false)) {
			out_text(path, member->name ? "." : "");
			show_pointers_in(run, holder, element_of(member->type), path);
		}
	}
}

void uses_show_pointers(struct run *run, const struct dwarves_type *type)
{
	struct out path = { 0 };

	show_pointers_in(run, type, dwarves_type_strip(type), &path);
	exit_on(out_finish(&path));
}
