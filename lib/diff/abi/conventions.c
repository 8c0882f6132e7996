/*
 * Calling conventions that the debug information does not name.
 *
 * gcc 12 records neither ms_abi nor regparm (test_calling_conventions), but it does say where each parameter
 * is. For `long f(long a)` on x86-64:
 *
 *			optimized	unoptimized
 *	as usual	in rdi		stored in the function's own frame
 *	ms_abi		in rcx		stored in the room that the caller leaves for it
 *
 * So each function is found to follow its machine's usual convention or not, at any level of -O.
 * This is done only where the frames tell: elsewhere the usual convention has such room too.
 */
#include "diff/abi/walk.h"
#include "diff/passing.h"
#include "model/binding.h"
#include "model/registers.h"

#define DW_CC_LLVM_WIN64 0xc1

enum style {
	STYLE_UNKNOWN,
	STYLE_USUAL,
	STYLE_OTHER,
};

/* What the usual convention has handed out so far. */
struct handout {
	const struct arch *arch;
	unsigned integers, floats;
	unsigned position; /* in the other convention, where a result's address is the first */
};

/* The code that the symbol of @exported leads to, or NULL. */
static const struct instance *entry_copy(const struct exported *exported)
{
	const struct dwarves_place *place = exported->symbol ? symbol_own_place(exported->symbol) : NULL;

	for (size_t i = 0; place && exported->function && i < exported->function->instance_count; i++) {
		const struct instance *copy = exported->function->instances[i];

		if (copy->placement.place.input == place->input &&
		    copy->placement.place.address == place->address)
			return copy;
	}
	return NULL;
}

/* Of a value in pieces, the first piece; NULL if it is nowhere. */
static const struct dwarves_location *arrival_of(const struct local *parameter, uint64_t entry)
{
	for (uint32_t i = 0; i < parameter->range_count; i++) {
		const struct location_range *range = &parameter->ranges[i];

		if (range->start <= entry && entry < range->end)
			return range->location.kind == DWARVES_IN_PIECES ? range->location.next_piece
									 : &range->location;
	}
	return NULL;
}

/* Unoptimized code copies narrower and wider values to its own frame in any convention. */
static enum style style_on_stack_machine(const struct dwarves_type *type,
					 const struct dwarves_location *location)
{
	if (type->key.size != type->key.machine->pointer_size || type_strip(type)->layout)
		return STYLE_UNKNOWN;
	if (location->kind == DWARVES_ON_STACK)
		return location->value >= 0 ? STYLE_USUAL : STYLE_OTHER;
	return location->kind == DWARVES_IN_REGISTER ? STYLE_OTHER : STYLE_UNKNOWN;
}

static enum style style_of_register(const struct handout *handout, struct passing passing, unsigned number)
{
	const struct convention *usual = handout->arch->convention, *other = handout->arch->other_convention;
	unsigned expected = passing.starts_in_float ? usual->first_float_register + handout->floats
						    : usual->integer_registers[handout->integers];
	bool fits_usual = passing.way != PASSING_MEMORY && number == expected;
	bool fits_other =
		number == other->integer_registers[handout->position] ||
		(passing.starts_in_float && number == usual->first_float_register + handout->position);

	if (fits_usual == fits_other)
		return STYLE_UNKNOWN;
	return fits_usual ? STYLE_USUAL : STYLE_OTHER;
}

static enum style style_of_parameter(const struct handout *handout, struct passing passing,
				     const struct dwarves_location *location)
{
	bool is_indirect = location->kind == DWARVES_AT_REGISTER && !location->value;

	if (location->kind == DWARVES_ON_STACK && passing.way == PASSING_MEMORY)
		return location->value >= 0 ? STYLE_USUAL : STYLE_UNKNOWN;
	if (location->kind == DWARVES_ON_STACK)
		return location->value >= 0 ? STYLE_OTHER : STYLE_USUAL;
	if (is_indirect && passing.way != PASSING_REFERENCE)
		return STYLE_OTHER;
	if (is_indirect || location->kind == DWARVES_IN_REGISTER)
		return style_of_register(handout, passing, location->register_number);
	return STYLE_UNKNOWN;
}

/* Whether the other convention passes the address of a @type, or is given one to put such a result. */
static bool other_takes_address(const struct dwarves_type *type, bool is_result)
{
	struct call_abi abi = machine_call_abi(type->key.machine, ABI_OTHER_CONVENTION);
	struct passed_value value;
	enum passing_way way = passing_classify(&abi, type_as_passed_value(type, &value), is_result).way;

	return way == PASSING_REFERENCE || way == PASSING_MEMORY;
}

/* The first parameter that tells decides, as long as both conventions have registers left. */
static enum style style_on_register_machine(const struct instance *copy, const struct dwarves_type *prototype)
{
	const struct dwarves_type *result = type_definition_in(type_strip(prototype->key.target), NULL);
	enum passing_way way = result ? passing_of(result, true).way : PASSING_UNKNOWN;
	unsigned hidden = way == PASSING_MEMORY || way == PASSING_REFERENCE;
	struct handout handout = { .arch = prototype->key.machine->arch,
				   .integers = hidden,
				   .position = hidden };
	enum style style = STYLE_UNKNOWN;

	if (prototype->notes & NOTE_CLANG)
		return prototype->key.encoding == DW_CC_LLVM_WIN64 ? STYLE_OTHER : STYLE_USUAL;
	if (way == PASSING_UNKNOWN && (!result || result->key.kind != DWARVES_VOID))
		return STYLE_UNKNOWN;
	if (result->layout && other_takes_address(result, true))
		handout.position = 1;
	for (size_t i = 0;
	     i < copy->local_count && copy->locals[i].info.kind == DWARVES_LOCAL_PARAMETER && !style; i++) {
		const struct dwarves_location *location =
			arrival_of(&copy->locals[i], copy->placement.place.address);
		struct passing passing = passing_of(copy->locals[i].info.type, false);

		if (passing.way == PASSING_UNKNOWN || passing.way == PASSING_NOTHING ||
		    handout.position >= handout.arch->other_convention->integer_count ||
		    handout.integers + 2 > handout.arch->convention->integer_count)
			break;
		style = location ? style_of_parameter(&handout, passing, location) : STYLE_UNKNOWN;
		/* Unoptimized code copies what it gets by address to its own frame. */
		if (style == STYLE_USUAL && location->kind == DWARVES_ON_STACK && location->value < 0 &&
		    other_takes_address(copy->locals[i].info.type, false))
			style = STYLE_UNKNOWN;
		handout.integers += passing.way == PASSING_REFERENCE ? 1 : passing.integers;
		handout.floats += passing.floats;
		handout.position++;
	}
	return style;
}

static enum style style_of(const struct exported *exported)
{
	const struct instance *copy = entry_copy(exported);
	const struct arch *arch = copy ? exported->entity->type->key.machine->arch : NULL;

	if (!arch || !arch->convention || (exported->entity->flags & DWARVES_UNTYPED))
		return STYLE_UNKNOWN;
	if (arch->other_convention)
		return style_on_register_machine(copy, exported->entity->type);
	if (arch->convention->integer_count || !copy->local_count ||
	    copy->locals[0].info.kind != DWARVES_LOCAL_PARAMETER)
		return STYLE_UNKNOWN;

	const struct dwarves_location *location = arrival_of(&copy->locals[0], copy->placement.place.address);

	return location ? style_on_stack_machine(copy->locals[0].info.type, location) : STYLE_UNKNOWN;
}

bool conventions_differ(const struct exported *old, const struct exported *new)
{
	enum style before = style_of(old), after = style_of(new);

	return before && after && before != after;
}
