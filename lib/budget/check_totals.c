/* Functions here that return bool give false when memory runs out. */
#include "budget/check_totals.h"

#include <inttypes.h>

#include "base/path.h"

typedef VECTOR(const struct dwarves_total *) row_list;

/* The rows that one rule is about. */
struct choice {
	const struct budget_rule *rule;
	enum dwarves_totals_key key;
	index_list found;   /* by the present pattern */
	struct map settled; /* for each row that the rule has met, the list that named it: patterns or
			       exceptions */
	row_list rows;
};

struct dwarves_error *totals_checker_start(struct totals_checker *checker, const struct dwarves_model *model,
					   struct dwarves_verdict *verdict)
{
	*checker = (struct totals_checker){ .verdict = verdict };

	struct dwarves_error *error = totals_new(model, &checker->totals);

	for (size_t i = 0; !error && i < checker->totals->remarks.count; i++) {
		const char *remark = path_format(&verdict->strings, "%s", checker->totals->remarks.items[i]);

		if (!remark || !vector_push(&verdict->remarks, remark))
			error = error_no_memory();
	}
	return error;
}

void totals_checker_free(struct totals_checker *checker)
{
	for (size_t key = 0; key < TOTALS_KEY_COUNT; key++)
		name_table_free(&checker->names[key]);
	totals_free(checker->totals);
}

/* ---- Choosing rows ---- */

/* src/net/tcp.c also goes by net/tcp.c and tcp.c, and _ZN3net6bufferE by net::buffer and buffer. */
static bool add_names(struct name_table *table, enum dwarves_totals_key key, const struct dwarves_total *row,
		      size_t index)
{
	const char *path = key == DWARVES_BY_FILE ? row->name : NULL;
	const struct dwarves_entity *entity = key == DWARVES_BY_SYMBOL ? row->entity : NULL;

	while (path && (path = strchr(path, '/')))
		if (!name_table_add(table, ++path, index))
			return false;
	if (entity && !(name_table_add(table, entity->name, index) &&
			name_table_add(table, entity->qualified_name, index)))
		return false;
	return name_table_add(table, row->name, index);
}

static bool find_rows(struct totals_checker *checker, struct choice *choice, const char *pattern)
{
	const total_list *rows = &checker->totals->rows[choice->key];
	struct name_table *table = &checker->names[choice->key];

	for (size_t i = 0, count = table->is_sorted ? 0 : rows->count; i < count; i++)
		if (!add_names(table, choice->key, rows->items[i], i))
			return false;
	return name_table_find(table, words_of(pattern), &choice->found);
}

static bool choose_by_pattern(struct totals_checker *checker, struct choice *choice, const name_list *list,
			      const char *pattern)
{
	const struct budget_rule *rule = choice->rule;
	bool is_exception = list == &rule->exceptions;
	size_t excepted = 0;

	if (!find_rows(checker, choice, pattern))
		return false;
	for (size_t i = 0; i < choice->found.count; i++) {
		const struct dwarves_total *row =
			checker->totals->rows[choice->key].items[choice->found.items[i]];
		const name_list *named_by = map_get(&choice->settled, (uintptr_t)row);

		excepted += named_by == &rule->exceptions;
		if (named_by)
			continue;
		if (!map_put(&choice->settled, (uintptr_t)row, list) ||
		    (!is_exception && !vector_push(&choice->rows, row)))
			return false;
	}
	if (is_exception || excepted < choice->found.count || rule->is_optional)
		return true;
	verdict_explain_unmatched(checker->verdict, rule, pattern, excepted);
	return verdict_add_unmatched(checker->verdict, rule, pattern);
}

static bool choose_by_list(struct totals_checker *checker, struct choice *choice, const name_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		if (!choose_by_pattern(checker, choice, list, list->items[i]))
			return false;
	return true;
}

/* ---- Judging them ---- */

/* Rows that are held to a limit together. */
struct row_group {
	const struct dwarves_total *const *rows;
	size_t count;
};

static uint64_t measure(const struct dwarves_total *row, enum limit_kind kind)
{
	if (kind == LIMIT_RAM)
		return row->ram;
	return kind == LIMIT_FLASH ? row->flash : row->size;
}

/* As the source has it. */
static const char *name_of(const struct dwarves_total *row)
{
	const char *source_name = row->entity ? row->entity->qualified_name : NULL;

	return source_name ?: row->name;
}

static void out_largest(struct out *message, struct row_group group, enum limit_kind kind)
{
	const struct dwarves_total *largest = group.rows[0];

	for (size_t i = 1; i < group.count; i++)
		if (measure(group.rows[i], kind) > measure(largest, kind))
			largest = group.rows[i];
	out_text(message, "; the largest is ");
	out_quoted_name(message, name_of(largest));
	out_format(message, ", with %" PRIu64, measure(largest, kind));
}

/* Write "the program has ", "section '.bss' has " or "3 files have ", and say in @violation what that is. */
static void name_subject(struct dwarves_verdict *verdict, const struct budget_rule *rule,
			 struct row_group group, struct dwarves_violation *violation)
{
	struct out *message = &verdict->message;

	if (rule->subject == SUBJECT_PROGRAM) {
		violation->name = violation->subject;
		out_text(message, "the program has ");
		return;
	}
	if (group.count > 1) {
		violation->name = rule->names_text;
		out_format(message, "the %zu %ss that match ", group.count, violation->subject);
		out_quoted_name(message, rule->names_text);
		out_text(message, " have ");
		return;
	}

	const struct dwarves_total *row = group.rows[0];

	violation->name = path_format(&verdict->strings, "%s", name_of(row));
	if (row->entity && row->entity->position.line) {
		violation->file = row->entity->position.file;
		violation->line = violation->file ? row->entity->position.line : 0;
	}
	out_format(message, "%s ", violation->subject);
	out_quoted_name(message, name_of(row));
	out_text(message, " has ");
}

static bool check_group(struct dwarves_verdict *verdict, const struct budget_rule *rule,
			struct row_group group)
{
	verdict->total_count++;
	for (size_t i = 0; i < rule->limits.count; i++) {
		const struct limit *limit = &rule->limits.items[i];
		struct dwarves_violation violation = violation_of(rule, limit);

		violation.has_actual = true;
		for (size_t j = 0; j < group.count; j++)
			violation.actual += measure(group.rows[j], limit->kind);
		if (limit_allows(limit, violation.actual))
			continue;
		name_subject(verdict, rule, group, &violation);
		out_excess(&verdict->message, limit, violation.actual);
		if (group.count > 1)
			out_largest(&verdict->message, group, limit->kind);
		if (!verdict_add(verdict, violation))
			return false;
	}
	return true;
}

static bool check_rows(struct dwarves_verdict *verdict, const struct budget_rule *rule, const row_list *rows)
{
	size_t group_size = rule->is_for_each ? 1 : rows->count;

	for (size_t i = 0; i < rows->count; i += group_size)
		if (!check_group(verdict, rule,
				 (struct row_group){ .rows = &rows->items[i], .count = group_size }))
			return false;
	return true;
}

/* Raw BTF has types but no sections, and its 0 bytes must not pass for a small program. */
static bool add_uncounted(struct dwarves_verdict *verdict, const struct budget_rule *rule)
{
	struct dwarves_violation violation = violation_of(rule, &rule->limits.items[0]);

	violation.name = rule->names_text ?: violation.subject;
	out_text(&verdict->message,
		 "totals cannot be checked: the files have no section that takes up memory");
	return verdict_add(verdict, violation);
}

bool totals_check_rule(struct totals_checker *checker, const struct budget_rule *rule)
{
	static const enum dwarves_totals_key keys[SUBJECT_KINDS] = {
		[SUBJECT_SECTION] = DWARVES_BY_SECTION,
		[SUBJECT_FILE] = DWARVES_BY_FILE,
		[SUBJECT_SYMBOL] = DWARVES_BY_SYMBOL,
	};
	const struct dwarves_total *sum = &checker->totals->sum;

	if (!sum->size)
		return add_uncounted(checker->verdict, rule);
	if (rule->subject == SUBJECT_PROGRAM)
		return check_group(checker->verdict, rule, (struct row_group){ .rows = &sum, .count = 1 });

	struct choice choice = { .rule = rule, .key = keys[rule->subject] };
	bool has_memory = choose_by_list(checker, &choice, &rule->exceptions) &&
			  choose_by_list(checker, &choice, &rule->patterns) &&
			  check_rows(checker->verdict, rule, &choice.rows);

	vector_free(&choice.found);
	vector_free(&choice.rows);
	map_free(&choice.settled);
	return has_memory;
}
