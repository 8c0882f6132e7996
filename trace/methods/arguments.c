/*
 * Where the pointer is when a function is entered.
 *
 * Neither source can be trusted alone. The prototype is wrong for clones, whose parameters the compiler
 * drops and reorders. The debug information may name the register to which the prologue moves the value.
 */
#include "arch/arch.h"
#include "methods/planner.h"

static const struct convention *convention_of(unsigned machine)
{
	const struct convention *convention = arch_of(machine)->convention;

	return convention && convention->linux_reads_arguments ? convention : NULL;
}

bool arguments_are_known(unsigned machine)
{
	return convention_of(machine);
}

bool is_word(const struct dwarves_type *type)
{
	enum dwarves_kind kind = dwarves_type_kind(dwarves_type_strip(type));

	return (kind == DWARVES_BASE || kind == DWARVES_ENUM || kind == DWARVES_POINTER) &&
	       dwarves_type_size(type) && dwarves_type_size(type) <= 8;
}

/* These three give -1 for a place in which no argument arrives. */
static int register_argument(const struct convention *convention, int number)
{
	for (int i = 0; i < (int)convention->integer_count; i++)
		if (convention->integer_registers[i] == number)
			return i;
	return -1;
}

static int recorded_argument(const struct convention *convention, const struct dwarves_location *location)
{
	if (location->kind == DWARVES_IN_REGISTER || location->kind == DWARVES_ENTRY_VALUE)
		return register_argument(convention, (int)location->register_number);
	if (location->kind == DWARVES_ON_STACK && convention->linux_reads_stack_arguments &&
	    location->value >= 0 && location->value < 1024 && location->value % 8 == 0)
		return (int)(convention->integer_count + location->value / 8);
	return -1;
}

/* On the stack, this knows only the plain case: a word for each parameter so far. */
static int abi_argument(const struct convention *convention, const struct dwarves_copy *copy,
			size_t parameter)
{
	int argument = register_argument(convention, dwarves_copy_local(copy, parameter)->abi_register);

	if (argument >= 0 || !convention->linux_reads_stack_arguments ||
	    parameter < convention->integer_count)
		return argument;
	for (size_t i = 0; i <= parameter; i++) {
		const struct dwarves_local *local = dwarves_copy_local(copy, i);

		if (local->abi_register !=
			    (i < convention->integer_count ? convention->integer_registers[i] : -1) ||
		    !is_word(local->type))
			return -1;
	}
	return (int)parameter;
}

const char *argument_locate(struct method *method)
{
	const struct dwarves_copy *copy = method->copy;
	const struct convention *convention = convention_of(method->image->machine);
	const struct dwarves_local *local = dwarves_copy_local(copy, method->parameter);
	const struct dwarves_location *location =
		local ? dwarves_local_location(local, copy->place->address) : NULL;

	if (!location)
		return "the debug information does not say where the pointer is";

	int recorded = recorded_argument(convention, location);
	int by_abi = abi_argument(convention, copy, method->parameter), argument = recorded;
	bool is_gone = location->kind == DWARVES_OPTIMIZED_OUT || location->kind == DWARVES_CONSTANT;

	if (!(copy->flags & (DWARVES_COPY_CLONE | DWARVES_COPY_PART)) && by_abi >= 0) {
		/* Clang changes the parameters of a static function without renaming it. */
		if ((method->function->entity->flags & DWARVES_EXTERNAL) || (recorded < 0 && !is_gone))
			argument = by_abi;
		else if (recorded >= 0 && recorded != by_abi)
			return "the prototype and the debug information disagree on where the pointer is";
	}
	if (argument < 0)
		return is_gone ? "the compiler has optimized the pointer away"
			       : "the pointer does not arrive in an argument register";
	method->argument = argument;
	return NULL;
}

/* A kernel passes no floating-point values, so whatever is small enough is made of integers. */
static struct passed_value kernel_value(const struct dwarves_type *type)
{
	const struct dwarves_type *plain = dwarves_type_strip(type);
	const struct dwarves_type *body = dwarves_type_definition(plain, NULL) ?: plain;
	struct passed_value value = { .size = dwarves_type_size(body),
				      .alignment = dwarves_type_alignment(body),
				      .is_aggregate = dwarves_type_summary(body) };

	for (uint64_t offset = 0; value.size <= 16 && offset < value.size; offset += 8)
		value.parts[value.count++] = (struct value_part){ .kind = PART_INTEGER,
								  .offset = offset,
								  .size = min_u64(8, value.size - offset) };
	return value;
}

const char *argument_deduce(struct method *method)
{
	const struct convention *convention = convention_of(method->image->machine);
	const struct dwarves_type *prototype = method->function->entity->type;
	struct passed_value value = kernel_value(dwarves_type_target(prototype));
	struct argument_walk walk =
		argument_walk_start((struct call_abi){ .convention = convention, .pointer_size = 8 }, &value);
	bool has_a_word_each = !walk.integers;
	int number = -1;

	for (size_t i = 0; i <= method->parameter; i++) {
		const struct dwarves_type *type = dwarves_type_parameter(prototype, i);

		value = kernel_value(type);
		number = argument_walk_next(&walk, &value);
		has_a_word_each &= is_word(type);
	}

	int argument = register_argument(convention, number);

	if (argument < 0 && has_a_word_each && convention->linux_reads_stack_arguments)
		argument = (int)method->parameter;
	if (argument < 0)
		return "the pointer does not arrive in an argument register";
	method->argument = argument;
	return NULL;
}
