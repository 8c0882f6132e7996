/* --write_budget: the limits that a build just meets, to start from. */
#include <inttypes.h>

#include "command.h"
#include "pahole/check_limits.h"
#include "pahole/reports.h"
#include "pahole/selection.h"

static bool are_all_called(const type_vector *types, const char *name)
{
	bool same = true;

	for (size_t i = 0; i < types->count && same; i++) {
		char *other = qualified_name(types->items[i]);

		same = strcmp(name, other) == 0;
		free(other);
	}
	return same;
}

/* Whether a budget would read @name as one name. */
static bool reads_back(const char *name)
{
	name_list names = { 0 };

	if (*budget_comment(name) || pattern_is_glob(name) || strstr(name, "file://"))
		return false;
	names_add(&names, name);

	bool is_one = names.count == 1;

	names_free(&names);
	return is_one;
}

/* Write the narrowest name for @type to @pattern, and return all that it stands for. */
static type_vector choose_pattern(const struct run *run, const struct dwarves_type *type, struct out *pattern)
{
	const type_vector none = { 0 };
	char *name = qualified_name(type);
	type_vector types = reads_back(name) ? pattern_match(name, run->model, &none) : none;

	out_format(pattern, "::%s", name);

	type_vector rooted =
		are_all_called(&types, name) ? none : pattern_match(out_peek(pattern), run->model, &none);
	bool has_type = false;

	for (size_t i = 0; i < rooted.count; i++)
		has_type |= type_body(rooted.items[i]) == type_body(type);
	if (!has_type) {
		pattern->length = 0;
		out_text(pattern, name);
	}
	vector_free(has_type ? &types : &rooted);
	free(name);
	return has_type ? rooted : types;
}

/* Write @limit, with the least number that all of @types meet; nothing if there is none. */
static void write_limit(struct out *out, struct judge *judge, struct limit limit, const type_vector *types)
{
	bool holds = true;

	for (size_t i = 0; i < types->count && holds; i++) {
		struct finding finding;

		holds = limit_holds(judge, &limit, type_body(types->items[i]), &finding);
		if (finding.has_actual && (!limit.is_exact || !i)) {
			limit.number = max_u64(limit.number, finding.actual);
			holds = true;
		}
		exit_on(out_finish(&finding.why));
	}
	if (!holds)
		return;
	out_format(out, "\t%s", limit_syntax[limit.kind].word);
	if (limit.members.count)
		out_format(out, " %s", limit.members.items[0]);
	if (limit_syntax[limit.kind].has_number)
		out_format(out, " %s %" PRIu64, limit.is_exact ? "==" : "<=", limit.number);
	out_char(out, '\n');
}

static bool is_identifier(const char *name)
{
	return *name &&
	       !name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")];
}

static void write_offsets(struct out *out, struct judge *judge, const struct dwarves_type *body,
			  const type_vector *types)
{
	const struct dwarves_member *member;

	for (size_t i = 0; (member = dwarves_type_member(body, i)); i++) {
		char *name = (char *)member->name;
		struct limit limit = {
			.kind = member->flags & DWARVES_MEMBER_BITFIELD ? LIMIT_BIT_OFFSET : LIMIT_OFFSET,
			.members = { &name, 1 },
			.is_exact = true,
		};

		if (name && is_identifier(name))
			write_limit(out, judge, limit, types);
		else if (!name && !(member->flags & DWARVES_MEMBER_BASE))
			write_offsets(out, judge, type_body(member->type), types);
	}
}

static void write_limits(struct out *out, struct judge *judge, const type_vector *types, bool in_full)
{
	write_limit(out, judge, (struct limit){ LIMIT_SIZE }, types);
	write_limit(out, judge, (struct limit){ LIMIT_HOLES }, types);
	if (!in_full)
		return;
	write_limit(out, judge, (struct limit){ LIMIT_NO_PADDING }, types);
	write_offsets(out, judge, type_body(types->items[0]), types);
}

/* Types of one name get one rule, which the largest of them meets. */
static void write_rule(struct run *run, struct judge *judge, const struct dwarves_type *type)
{
	struct out pattern = { 0 }, limits = { 0 };
	type_vector types = choose_pattern(run, type, &pattern);

	if (types.count)
		write_limits(&limits, judge, &types, run->options->verbose);
	for (size_t i = 0; i < types.count; i++)
		set_count(run, type_body(types.items[i]), 1);
	if (limits.length)
		out_format(&run->report.out, "\ntype %s\n%s", out_peek(&pattern), out_peek(&limits));
	else
		out_format(&run->report.out, "\n# Left out, as %s: %s\n",
			   types.count ? "its size is not known" : "a budget cannot name it",
			   out_peek(&pattern));
	vector_free(&types);
	exit_on(out_finish(&pattern));
	exit_on(out_finish(&limits));
}

void budget_write(struct run *run)
{
	struct selection sorted = run->options->selection;
	struct judge judge = { run->options->print.cacheline_size };

	/* The order of the link then makes no difference to the file. */
	sorted.sorted = true;

	type_vector selected = selection_apply(&sorted, run->model);

	if (!selected.count && !complaint(0))
		complain("no type was selected, so there is no budget to write");
	if (selected.count)
		out_format(
			&run->report.out,
			"%s %d\n# For pahole --check; its manual lists the limits.\ncacheline_size %" PRIu64
			"\n",
			BUDGET_HEADING, BUDGET_VERSION, judge.cacheline_size);
	for (size_t i = 0; i < selected.count; i++)
		if (dwarves_type_name(selected.items[i]) && !count_of(run, type_body(selected.items[i])))
			write_rule(run, &judge, selected.items[i]);
	vector_free(&selected);
	judge_free(&judge);
}
