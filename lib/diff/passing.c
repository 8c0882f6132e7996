#include "diff/passing.h"

#include "layout/layout.h"
#include "model/registers.h"

struct passing passing_of(const struct dwarves_type *type, bool is_result)
{
	struct call_abi abi = machine_call_abi(type->key.machine, type_abi_options(type));
	const struct layout *layout = layout_behind(type);
	struct passed_value value = { .is_nontrivial = true };

	if (layout && layout->is_nontrivial_for_calls)
		return passing_classify(&abi, &value, is_result);
	return passing_classify(&abi, type_as_passed_value(type, &value), is_result);
}

enum passing_change passing_compare(const struct dwarves_type *old, const struct dwarves_type *new,
				    bool is_result)
{
	struct passing before = passing_of(old, is_result), after = passing_of(new, is_result);

	if (before.way != PASSING_UNKNOWN && after.way != PASSING_UNKNOWN)
		return passing_equal(before, after) ? PASSING_SAME : PASSING_CHANGED;
	return PASSING_CANNOT_TELL;
}

const char *passing_describe(const struct dwarves_type *type, bool is_result)
{
	struct passing passing = passing_of(type, is_result);

	if (passing.way == PASSING_MEMORY)
		return is_result ? "in memory" : "on the stack";
	if (passing.way == PASSING_REFERENCE)
		return "by reference";
	if (passing.way != PASSING_REGISTERS)
		return passing.way == PASSING_NOTHING ? "in no place at all" : "in a way that is not known";
	if (passing.floats && passing.integers)
		return "in integer and floating-point registers";
	return passing.floats ? "in floating-point registers" : "in integer registers";
}
