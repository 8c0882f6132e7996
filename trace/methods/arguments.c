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

const char *argument_locate(struct probe_method *method)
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
