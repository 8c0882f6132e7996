/*
 * dwarves_patch.h as another program sees it. It asks for patches of its own structs, writes the last of them
 * to client.diff, and leaves it to the test that runs it to apply that.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <dwarves_patch.h>

struct grows {
	long key;
	int hits;
	int misses;
} grows = { 1, 2, 3 };

struct bounded {
	long key;
	int hits;
	int misses;
} bounded;

_Static_assert(sizeof(struct bounded) < 20, "it must fit");

struct planned {
	char a;
	long b;
	char c;
} planned;

struct frozen_part {
	char a;
	long b;
	char c;
};

struct frozen_whole {
	struct frozen_part parts[2];
} frozen_whole;

struct open_ended {
	int length;
	int flags;
	char text[];
} open_ended;

static int load_self(void **state)
{
	const struct dwarves_load_opts opts = { .size = sizeof(opts), .parts = DWARVES_PATCH_NEEDS };

	return dwarves_model_load((const char *[]){ "/proc/self/exe" }, 1, &opts,
				  (struct dwarves_model **)state)
		       ? -1
		       : 0;
}

static int unload(void **state)
{
	dwarves_model_free(*state);
	return 0;
}

static struct dwarves_error *add_order(struct dwarves_patch *patch, const struct dwarves_type *type, size_t a,
				       size_t b, size_t c)
{
	const struct dwarves_member *members[] = { dwarves_type_member(type, a), dwarves_type_member(type, b),
						   dwarves_type_member(type, c) };

	return dwarves_patch_add_order(patch, type, members, 3);
}

static void assert_mistake(struct dwarves_error *error)
{
	assert_non_null(error);
	assert_int_equal(dwarves_error_code(error), DWARVES_ERROR_BAD_ARGUMENT);
	dwarves_error_free(error);
}

static void mistakes_are_errors(void **state)
{
	const struct dwarves_type *type = dwarves_model_find(*state, "grows", NULL);
	struct dwarves_patch *patch;

	assert_null(dwarves_patch_new(*state, NULL, &patch));
	assert_mistake(add_order(patch, type, 0, 1, 1));
	assert_mistake(add_order(patch, type, 0, 1, 3));
	assert_null(add_order(patch, type, 0, 1, 2));
	assert_mistake(dwarves_patch_add_type(patch, type, NULL));
	assert_null(dwarves_patch_outcome(patch, 0));
	assert_null(dwarves_patch_make(patch));
	assert_mistake(dwarves_patch_make(patch));
	assert_int_equal(dwarves_patch_outcome(patch, 0)->state, DWARVES_PATCH_UNCHANGED);
	assert_string_equal(dwarves_patch_diff(patch), "");
	dwarves_patch_free(patch);
}

static void the_caller_chooses_the_orders(void **state)
{
	const struct dwarves_model *model = *state;
	const struct dwarves_type *whole = dwarves_model_find(model, "frozen_whole", NULL);
	struct dwarves_frozen_opts frozen_opts = { .size = sizeof(frozen_opts),
						   .types = &whole,
						   .type_count = 1 };
	struct dwarves_frozen *frozen;
	struct dwarves_patch *patch;
	struct dwarves_plan *plan;

	assert_null(dwarves_frozen_new(model, &frozen_opts, &frozen));
	assert_null(dwarves_patch_new(
		model,
		&(struct dwarves_patch_opts){ .size = sizeof(struct dwarves_patch_opts), .frozen = frozen },
		&patch));
	assert_null(add_order(patch, dwarves_model_find(model, "grows", NULL), 1, 0, 2));
	assert_null(add_order(patch, dwarves_model_find(model, "bounded", NULL), 1, 0, 2));
	assert_null(dwarves_reorganize(dwarves_model_find(model, "planned", NULL), NULL, &plan));
	assert_null(dwarves_patch_add_plan(patch, plan));
	dwarves_plan_free(plan);
	assert_null(dwarves_patch_add_type(patch, dwarves_model_find(model, "frozen_part", NULL), NULL));
	assert_null(add_order(patch, dwarves_model_find(model, "open_ended", NULL), 0, 2, 1));
	assert_null(dwarves_patch_make(patch));

	assert_int_equal(dwarves_patch_outcome_count(patch), 5);
	assert_int_equal(dwarves_patch_outcome(patch, 0)->state, DWARVES_PATCH_EDITED);
	assert_int_equal(dwarves_patch_outcome(patch, 0)->new_size, 24);
	assert_true(dwarves_patch_outcome(patch, 0)->is_compiler_checked);
	assert_int_equal(dwarves_patch_outcome(patch, 1)->state, DWARVES_PATCH_DECLINED);
	assert_string_equal(dwarves_patch_outcome(patch, 1)->use_file, "patch_client.c");
	assert_int_equal(dwarves_patch_outcome(patch, 2)->new_size, 16);
	assert_int_equal(dwarves_patch_outcome(patch, 3)->state, DWARVES_PATCH_FROZEN);
	assert_int_equal(dwarves_patch_outcome(patch, 4)->state, DWARVES_PATCH_CONFLICT);

	FILE *file = fopen("client.diff", "w");

	assert_true(file && fputs(dwarves_patch_diff(patch), file) >= 0 && fclose(file) == 0);
	dwarves_patch_free(patch);
	dwarves_frozen_free(frozen);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(mistakes_are_errors),
					    cmocka_unit_test(the_caller_chooses_the_orders) };

	return cmocka_run_group_tests(tests, load_self, unload);
}
