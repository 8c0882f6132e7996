#include "arch/passing.h"

bool value_has_part(const struct passed_value *value, enum part_kind kind)
{
	for (unsigned i = 0; i < value->count; i++)
		if (value->parts[i].kind == kind)
			return true;
	return value->has_many_parts;
}

bool value_is_all_integers(const struct passed_value *value)
{
	for (unsigned i = 0; i < value->count; i++)
		if (!part_is_integer(&value->parts[i]))
			return false;
	return !value->has_many_parts;
}

unsigned value_homogeneous_count(const struct passed_value *value)
{
	const struct value_part *first = value->parts;

	if (!value->count || value->has_many_parts || part_is_integer(first))
		return 0;
	for (unsigned i = 0; i < value->count; i++) {
		const struct value_part *part = &value->parts[i];

		if (part->kind != first->kind || part->size != first->size || part->offset % part->size)
			return 0;
	}
	return (uint64_t)value->count * first->size == value->size ? value->count : 0;
}

struct passing passing_by(enum passing_way way)
{
	return (struct passing){ .way = way };
}

struct passing passing_in_integers(uint64_t size, unsigned register_size)
{
	return (struct passing){ .way = PASSING_REGISTERS,
				 .integers = min_u64(divide_up(size, register_size), UINT8_MAX) };
}

struct passing passing_in_floats(unsigned count, unsigned float_size)
{
	return (struct passing){
		.way = PASSING_REGISTERS, .floats = count, .float_size = float_size, .starts_in_float = true
	};
}

struct passing classify_words_only(const struct call_abi *abi, const struct passed_value *value,
				   bool is_result)
{
	uint64_t most = is_result ? 8 : abi->pointer_size;

	if (value->is_aggregate || value->is_complex || value->size > most)
		return passing_by(PASSING_UNKNOWN);
	if (value_is_all_integers(value))
		return passing_in_integers(value->size, abi->pointer_size);
	/* In whichever register a float comes back, the parameters stay where they are. */
	return is_result ? passing_in_floats(1, value->size) : passing_by(PASSING_UNKNOWN);
}

struct passing passing_classify(const struct call_abi *abi, const struct passed_value *value, bool is_result)
{
	if (!value)
		return passing_by(PASSING_UNKNOWN);
	/* The Itanium C++ ABI says so for all machines. */
	if (value->is_nontrivial)
		return passing_by(is_result ? PASSING_MEMORY : PASSING_REFERENCE);
	if (!value->size && !value->is_aggregate)
		return passing_by(PASSING_NOTHING);
	if (!abi->convention)
		return passing_by(PASSING_UNKNOWN);
	if (!value->size)
		return passing_by(abi->convention->ignores_empty_structs ? PASSING_NOTHING : PASSING_UNKNOWN);
	/* Compilers disagree on an empty class, which has one byte. */
	if (!value->count && !value->has_many_parts)
		return passing_by(PASSING_UNKNOWN);

	struct passing passing = abi->convention->classify(abi, value, is_result);

	return is_result && passing.way == PASSING_REFERENCE ? passing_by(PASSING_MEMORY) : passing;
}

bool passing_equal(struct passing a, struct passing b)
{
	return a.way == b.way && a.integers == b.integers && a.floats == b.floats &&
	       a.float_size == b.float_size && a.starts_in_float == b.starts_in_float &&
	       a.starts_even == b.starts_even;
}

struct argument_walk argument_walk_start(struct call_abi abi, const struct passed_value *result)
{
	struct argument_walk walk = { .abi = abi };

	if (!abi.convention || abi.convention->result_has_own_register)
		return walk;

	enum passing_way way = passing_classify(&abi, result, true).way;

	if (way == PASSING_UNKNOWN)
		walk.abi.convention = NULL;
	walk.integers = way == PASSING_MEMORY;
	return walk;
}

/* @passing wants more integer registers than are left. */
static int overflow(struct argument_walk *walk, const struct passed_value *parameter, struct passing passing)
{
	const struct convention *convention = walk->abi.convention;
	unsigned first = walk->integers;

	/* Before version 18, clang splits an __int128 on x86-64, against the ABI. */
	if (convention->overflow == OVERFLOW_SKIPS && parameter->is_aggregate)
		return -1;
	walk->abi.convention = NULL;
	if (convention->overflow != OVERFLOW_SPLITS || first >= convention->integer_count ||
	    passing.starts_in_float)
		return -1;
	return convention->integer_registers[first];
}

int argument_walk_next(struct argument_walk *walk, const struct passed_value *parameter)
{
	const struct convention *convention = walk->abi.convention;

	if (!convention)
		return -1;

	struct passing passing = passing_classify(&walk->abi, parameter, false);

	if (passing.way == PASSING_UNKNOWN)
		walk->abi.convention = NULL;
	if (passing.way == PASSING_REFERENCE)
		passing = passing_in_integers(1, 1);
	if (passing.way != PASSING_REGISTERS)
		return -1;

	bool lacks_floats =
		convention->float_count && walk->floats + passing.floats > convention->float_count;

	if (lacks_floats && !convention->floats_overflow_to_integers)
		return -1;
	if (lacks_floats)
		passing = passing_in_integers(parameter->size, walk->abi.pointer_size);
	walk->integers += passing.starts_even && walk->integers % 2;

	unsigned first = walk->integers;

	if (passing.integers && first + passing.integers > convention->integer_count)
		return overflow(walk, parameter, passing);
	walk->integers += passing.integers;
	walk->floats += passing.floats;
	return passing.starts_in_float ? -1 : convention->integer_registers[first];
}
