/* dwarves_types.h, on the objects that test_api_types.py builds. The expected values are those of its
 * sources. */
#include <dwarf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "dwarves_types.h"

#include <cmocka.h>

static struct dwarves_model *model;

static const struct dwarves_type *find(const char *name)
{
	const struct dwarves_type *type = dwarves_model_find(model, name, NULL);

	assert_non_null(type);
	return type;
}

static const struct dwarves_type *member(const char *holder, const char *name)
{
	const struct dwarves_member *each;

	for (size_t i = 0; (each = dwarves_type_member(find(holder), i)); i++)
		if (each->name && strcmp(each->name, name) == 0)
			return dwarves_type_strip(each->type);
	fail_msg("%s has no %s", holder, name);
	return NULL;
}

static const struct dwarves_class_item *item(const char *name)
{
	for (const struct dwarves_class_item *each = NULL;
	     (each = dwarves_type_next_item(find("Shape"), each));)
		if (strcmp(dwarves_class_item_name(each), name) == 0)
			return each;
	fail_msg("Shape has no %s", name);
	return NULL;
}

#define assert_count(function, subject)                                                                      \
	do {                                                                                                 \
		size_t count = function##_count(subject);                                                    \
                                                                                                             \
		assert_null(function(subject, count));                                                       \
		assert_true(count &&function(subject, count - 1));                                           \
	} while (0)

static void counts_end_where_the_lists_do(void **state)
{
	assert_count(dwarves_model_type, model);
	assert_count(dwarves_model_function, model);
	assert_count(dwarves_model_variable, model);
	assert_count(dwarves_model_symbol, model);
	assert_count(dwarves_model_remark, model);
	assert_count(dwarves_type_member, find("plain"));
	assert_int_equal(dwarves_model_unit_count(model), 3);
	assert_int_equal(dwarves_model_problem_count(model), 1);
	assert_int_equal(dwarves_type_enumerator_count(find("Colour")), 3);
	assert_int_equal(dwarves_type_member_count(find("Colour")), 0);
	assert_int_equal(dwarves_type_parameter_count(dwarves_type_target(member("plain", "print"))), 2);
	assert_int_equal(dwarves_type_parameter_count(find("plain")), 0);
}

static void arrays_have_lengths(void **state)
{
	const struct dwarves_type *grid = member("plain", "grid");

	assert_int_equal(dwarves_type_array_length(grid), 2);
	assert_int_equal(dwarves_type_array_length(dwarves_type_target(grid)), 5);
	assert_int_equal(dwarves_type_traits(grid), 0);
	assert_int_equal(dwarves_type_array_length(member("plain", "lanes")), 4);
	assert_int_equal(dwarves_type_traits(member("plain", "lanes")), DWARVES_TRAIT_VECTOR);
	assert_int_equal(dwarves_type_traits(member("plain", "tail")), DWARVES_TRAIT_NO_LENGTH);
	assert_int_equal(dwarves_type_array_length(find("Hidden")), 0);
}

static void numbers_have_encodings(void **state)
{
	assert_int_equal(dwarves_type_encoding(member("plain", "real")), DW_ATE_float);
	assert_int_equal(dwarves_type_encoding(member("plain", "whole")), DW_ATE_unsigned);
	assert_int_equal(dwarves_type_encoding(find("Colour")), DW_ATE_signed);
	assert_int_equal(dwarves_type_encoding(find("plain")), 0);
	assert_int_equal(dwarves_type_traits(find("Colour")), DWARVES_TRAIT_ENUM_CLASS);
	assert_int_equal(dwarves_type_traits(member("wire", "port")), DWARVES_TRAIT_BIG_ENDIAN);
}

static void functions_have_traits(void **state)
{
	const struct dwarves_type *print = dwarves_type_target(member("plain", "print"));

	assert_int_equal(dwarves_type_traits(print), DWARVES_TRAIT_VARIADIC);
	assert_int_equal(dwarves_type_calling_convention(print), 0);
	assert_int_equal(dwarves_type_traits(dwarves_type_target(member("plain", "old"))),
			 DWARVES_TRAIT_UNPROTOTYPED);
	/* DW_CC_LLVM_Win64 */
	assert_int_equal(dwarves_type_calling_convention(dwarves_type_target(member("Shape", "windows"))),
			 0xc1);
	assert_ptr_equal(
		dwarves_type_definition(dwarves_type_containing_class(member("Shape", "field")), NULL),
		find("Shape"));
	assert_null(dwarves_type_containing_class(print));
}

static void every_definition_of_a_name_is_reached(void **state)
{
	const struct dwarves_type *declaration = dwarves_type_target(member("plain", "private"));
	const struct dwarves_type *first = dwarves_type_next_definition(declaration, NULL);
	const struct dwarves_type *second = dwarves_type_next_definition(declaration, first);

	assert_int_equal(dwarves_type_size(first), 1);
	assert_int_equal(dwarves_type_size(second), 2);
	assert_null(dwarves_type_next_definition(declaration, second));
	assert_ptr_equal(dwarves_type_next_definition(first, NULL), first);
	assert_null(dwarves_type_next_definition(first, first));
}

static void scopes_lead_outwards(void **state)
{
	static const struct {
		const char *name;
		enum dwarves_scope_kind kind;
	} expected[] = {
		{ .name = "Hidden", .kind = DWARVES_SCOPE_TYPE },
		{ .name = "(anonymous namespace)", .kind = DWARVES_SCOPE_ANONYMOUS_NAMESPACE },
		{ .name = "v1", .kind = DWARVES_SCOPE_INLINE_NAMESPACE },
		{ .name = "app", .kind = DWARVES_SCOPE_NAMESPACE },
	};
	const struct dwarves_scope *scope = dwarves_type_scope(find("Inner"));

	for (size_t i = 0; i < sizeof(expected) / sizeof(*expected);
	     i++, scope = dwarves_scope_parent(scope)) {
		assert_string_equal(dwarves_scope_name(scope), expected[i].name);
		assert_int_equal(dwarves_scope_kind(scope), expected[i].kind);
	}
	assert_null(scope);
	assert_int_equal(dwarves_scope_kind(dwarves_type_scope(find("Local"))), DWARVES_SCOPE_FUNCTION);
}

static void methods_and_static_members_are_listed(void **state)
{
	uint64_t slot = 0;

	assert_int_equal(dwarves_type_item_count(find("Shape")), 5);
	assert_int_equal(dwarves_class_item_flags(item("count")), DWARVES_ITEM_STATIC | DWARVES_ITEM_PRIVATE);
	assert_int_equal(dwarves_class_item_flags(item("make")), DWARVES_ITEM_METHOD | DWARVES_ITEM_STATIC);
	assert_int_equal(dwarves_class_item_flags(item("gone")),
			 DWARVES_ITEM_METHOD | DWARVES_ITEM_PROTECTED);
	assert_int_equal(dwarves_class_item_flags(item("area")),
			 DWARVES_ITEM_METHOD | DWARVES_ITEM_VIRTUAL | DWARVES_ITEM_PURE);
	assert_int_equal(dwarves_type_parameter_count(dwarves_class_item_type(item("area"))), 2);
	assert_true(dwarves_class_item_vtable_slot(item("area"), &slot));
	assert_int_equal(slot, 1);
	assert_false(dwarves_class_item_vtable_slot(item("make"), &slot));
	assert_null(dwarves_type_next_item(find("plain"), NULL));
}

int main(int argc, const char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counts_end_where_the_lists_do),
		cmocka_unit_test(arrays_have_lengths),
		cmocka_unit_test(numbers_have_encodings),
		cmocka_unit_test(functions_have_traits),
		cmocka_unit_test(every_definition_of_a_name_is_reached),
		cmocka_unit_test(scopes_lead_outwards),
		cmocka_unit_test(methods_and_static_members_are_listed),
	};
	const struct dwarves_load_opts opts = {
		.size = sizeof(opts),
		.parts = DWARVES_LOAD_METHODS | DWARVES_LOAD_UNITS | DWARVES_LOAD_FUNCTIONS |
			 DWARVES_LOAD_VARIABLES | DWARVES_LOAD_SYMBOLS,
	};

	if (dwarves_model_load(argv + 1, argc - 1, &opts, &model))
		return 1;

	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	dwarves_model_free(model);
	return failures;
}
