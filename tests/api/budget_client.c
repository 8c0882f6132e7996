/* dwarves_budget.h as another program sees it. The types that it checks are its own, so the compiler is the
 * judge. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <dwarves_budget.h>

enum {
	QUEUE_LINE = __LINE__ + 3
};

struct own_queue {
	char flag;
	long slots[20];
	int tail;
} queue;

typedef struct {
	int x, y;
} own_point;

own_point point;

static int load_self(void **state)
{
	const struct dwarves_load_opts opts = { .size = sizeof(opts), .parts = DWARVES_LOAD_POSITIONS };

	return dwarves_model_load((const char *[]){ "/proc/self/exe" }, 1, &opts,
				  (struct dwarves_model **)state) != NULL;
}

static int free_model(void **state)
{
	dwarves_model_free(*state);
	return 0;
}

static struct dwarves_budget *parse(const char *text)
{
	struct dwarves_budget *budget = NULL;

	assert_null(dwarves_budget_parse("text", text, strlen(text), &budget));
	return budget;
}

static size_t count_violations(const struct dwarves_model *model, const char *text,
			       const struct dwarves_budget_opts *opts)
{
	struct dwarves_budget *budget = parse(text);
	struct dwarves_verdict *verdict = NULL;

	assert_null(dwarves_budget_check(budget, model, opts, &verdict));

	size_t count = dwarves_verdict_violation_count(verdict);

	assert_null(dwarves_verdict_violation(verdict, count));
	dwarves_verdict_free(verdict);
	dwarves_budget_free(budget);
	return count;
}

static void expect_error(struct dwarves_error *error, enum dwarves_error_code code, const char *file)
{
	assert_non_null(error);
	assert_int_equal(dwarves_error_code(error), code);
	assert_string_equal(dwarves_error_file(error) ? dwarves_error_file(error) : "", file);
	dwarves_error_free(error);
}

static void a_violation_has_both_places_and_both_numbers(void **state)
{
	struct dwarves_budget *budget =
		parse("dwarves-budget 1\ntype own_*, gone\n offset slots[2] == 1 # why\n");
	struct dwarves_verdict *verdict = NULL;

	assert_null(dwarves_budget_check(budget, *state, NULL, &verdict));
	assert_int_equal(dwarves_verdict_type_count(verdict), 2);
	assert_int_equal(dwarves_verdict_violation_count(verdict), 3);

	const struct dwarves_violation *moved = dwarves_verdict_violation(verdict, 0);
	const struct dwarves_violation *lacking = dwarves_verdict_violation(verdict, 1);
	const struct dwarves_violation *unmatched = dwarves_verdict_violation(verdict, 2);

	assert_string_equal(moved->kind->word, "offset");
	assert_ptr_equal(moved->type, dwarves_model_find(*state, "own_queue", NULL));
	assert_true(moved->has_actual && moved->has_allowed && moved->allowed == 1);
	assert_int_equal(moved->actual, offsetof(struct own_queue, slots[2]));
	assert_non_null(strstr(moved->file, "budget_client.c"));
	assert_int_equal(moved->line, QUEUE_LINE);
	assert_string_equal(moved->budget_text, "offset slots[2] == 1");
	assert_int_equal(moved->budget_line, 3);
	assert_string_equal(lacking->message, "'own_point' has no member 'slots[2]'");
	assert_false(lacking->has_actual);
	assert_string_equal(unmatched->kind->word, DWARVES_LIMIT_UNMATCHED);
	assert_string_equal(unmatched->name, "gone");
	assert_null(unmatched->type);
	dwarves_verdict_free(verdict);
	dwarves_budget_free(budget);
}

static void a_budget_with_mistakes_lists_them_and_checks_nothing(void **state)
{
	struct dwarves_budget *budget =
		parse("dwarves-budget 1\ntype own_queue\nsize < 4\nsize <= 999\nsise\n");
	struct dwarves_verdict *verdict = NULL;

	assert_int_equal(dwarves_budget_mistake_count(budget), 2);
	assert_int_equal(dwarves_budget_mistake(budget, 0)->line, 3);
	assert_int_equal(dwarves_budget_mistake(budget, 1)->line, 5);
	assert_null(dwarves_budget_mistake(budget, 2));
	expect_error(dwarves_budget_check(budget, *state, NULL, &verdict), DWARVES_ERROR_BAD_INPUT, "text");
	assert_null(verdict);
	dwarves_budget_free(budget);
	budget = NULL;
	expect_error(dwarves_budget_read("absent", &budget), DWARVES_ERROR_SYSTEM, "absent");
	expect_error(dwarves_budget_parse("binary", "a\0b", 3, &budget), DWARVES_ERROR_BAD_INPUT, "binary");
	assert_null(budget);
}

static void options_choose_the_types_and_the_cacheline(void **state)
{
	const struct dwarves_type *type = dwarves_model_find(*state, "own_point", NULL);
	struct dwarves_budget_opts opts = { .size = sizeof(opts), .cacheline_size = sizeof(queue) };
	const char *text = "dwarves-budget 1\ntype own_*\ncachelines <= 1";
	char *written = NULL;

	assert_int_equal(count_violations(*state, text, NULL), 1);
	assert_int_equal(count_violations(*state, text, &opts), 0);
	assert_int_equal(count_violations(*state,
					  "dwarves-budget 1\ncacheline_size 4\ntype own_*\ncachelines <= 1",
					  &opts),
			 2);
	opts = (struct dwarves_budget_opts){ .size = sizeof(opts), .types = &type, .type_count = 1 };
	assert_int_equal(count_violations(*state, text, &opts), 0);
	opts.flags = 1U << 20;
	expect_error(dwarves_budget_write(*state, &opts, &written), DWARVES_ERROR_UNSUPPORTED, "");
	opts = (struct dwarves_budget_opts){ .cacheline_size = 32 };
	expect_error(dwarves_budget_write(*state, &opts, &written), DWARVES_ERROR_BAD_ARGUMENT, "");

	struct {
		struct dwarves_budget_opts known;
		uint64_t added;
	} newer = { .known.size = sizeof(newer) };

	assert_int_equal(count_violations(*state, text, &newer.known), 1);
	newer.added = 1;
	expect_error(dwarves_budget_write(*state, &newer.known, &written), DWARVES_ERROR_UNSUPPORTED, "");
}

static void a_written_budget_holds(void **state)
{
	const struct dwarves_budget_opts opts = { .size = sizeof(opts), .flags = DWARVES_BUDGET_OFFSETS };
	char *text = NULL, line[64];

	assert_null(dwarves_budget_write(*state, &opts, &text));
	snprintf(line, sizeof(line), "\toffset tail == %zu\n", offsetof(struct own_queue, tail));
	assert_non_null(strstr(text, line));
	assert_int_equal(count_violations(*state, text, NULL), 0);
	free(text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_violation_has_both_places_and_both_numbers),
		cmocka_unit_test(a_budget_with_mistakes_lists_them_and_checks_nothing),
		cmocka_unit_test(options_choose_the_types_and_the_cacheline),
		cmocka_unit_test(a_written_budget_holds),
	};

	return cmocka_run_group_tests(tests, load_self, free_model);
}
