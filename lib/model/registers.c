#include "model/registers.h"

#include <dwarf.h>
#include <string.h>

/* Unions of unions can have exponentially many paths to their scalars. */
#define MOST_STEPS 4096

struct flattening {
	struct passed_value *value;
	unsigned steps;
};

static void add_part(struct passed_value *value, enum part_kind kind, uint64_t offset, uint64_t size)
{
	struct value_part part = { .kind = kind, .offset = offset, .size = size };

	for (unsigned i = 0; i < value->count; i++)
		if (memcmp(&value->parts[i], &part, sizeof(part)) == 0)
			return;
	if (value->count == MOST_VALUE_PARTS || offset + size > min_u64(value->size, MOST_BYTES_IN_REGISTERS))
		value->has_many_parts = true;
	else
		value->parts[value->count++] = part;
}

static enum part_kind part_kind_of(const struct dwarves_type *type, uint64_t size)
{
	const struct type_key *key = &type->key;

	if (type_has(type, TRAIT_VECTOR))
		return PART_VECTOR;
	if (kind_is_pointer(key->kind))
		return PART_POINTER;
	if (key->kind == DWARVES_BASE && key->encoding == DW_ATE_decimal_float)
		return PART_DECIMAL;
	if (key->kind != DWARVES_BASE ||
	    (key->encoding != DW_ATE_float && key->encoding != DW_ATE_complex_float))
		return PART_INTEGER;

	bool is_quad = key->name && strstr(key->name, "loat128");
	bool is_own_format = key->machine->arch->long_double_format != LONG_DOUBLE_IEEE;

	return size > 8 && is_own_format && !is_quad ? PART_LONG_DOUBLE : PART_FLOAT;
}

static bool is_complex(const struct dwarves_type *type)
{
	return type->key.kind == DWARVES_BASE &&
	       (type->key.encoding == DW_ATE_complex_float || type->key.encoding == DW_ATE_lo_user);
}

static void add_scalar(struct passed_value *value, const struct dwarves_type *type, uint64_t offset)
{
	const struct machine *machine = type->key.machine;
	unsigned count = is_complex(type) ? 2 : 1;
	uint64_t size = type->key.size / count;
	enum part_kind kind = part_kind_of(type, size);
	uint64_t alignment = min_u64(lowest_bit(size), machine->arch->alignment.scalar_limit);

	if (!size)
		return;
	if (kind == PART_POINTER)
		alignment = min_u64(alignment, machine->pointer_size);
	if (kind == PART_INTEGER && type->key.name && strstr(type->key.name, "_BitInt"))
		alignment = min_u64(alignment, machine->arch->alignment.bit_int_limit ?: alignment);
	value->alignment = max_u64(value->alignment, alignment);
	value->has_misaligned_part |= alignment && offset % alignment;
	for (unsigned i = 0; i < count; i++)
		add_part(value, kind, offset + i * size, size);
}

static bool flatten(struct flattening *flattening, const struct dwarves_type *type, uint64_t offset);

static bool flatten_members(struct flattening *flattening, const struct dwarves_type *type, uint64_t offset)
{
	struct passed_value *value = flattening->value;

	value->has_union |= type->key.kind == DWARVES_UNION;
	for (uint32_t i = 0; i < type->key.field_count; i++) {
		const struct field *field = &type->fields[i];
		uint64_t start = offset + field->bit_offset / 8;

		if (field->flags & DWARVES_MEMBER_OFFSET_UNKNOWN)
			return false;
		value->alignment = max_u64(value->alignment,
					   max_u64(field->alignment, type_strip(field->type)->key.alignment));
		if (!field->bit_size && !flatten(flattening, field->type, start))
			return false;
		if (field->bit_size) {
			value->alignment =
				max_u64(value->alignment, min_u64(lowest_bit(field->type->key.size), 16));
			add_part(value, PART_INTEGER, start,
				 divide_up(field->bit_offset % 8 + field->bit_size, 8));
		}
	}
	return true;
}

static bool flatten(struct flattening *flattening, const struct dwarves_type *type, uint64_t offset)
{
	struct passed_value *value = flattening->value;

	type = type_strip(type);
	if (type_has(type, TRAIT_SIZE_UNKNOWN | TRAIT_FOREIGN) || type->key.kind == DWARVES_OTHER ||
	    ++flattening->steps > MOST_STEPS)
		return false;
	if (kind_is_aggregate(type->key.kind))
		return flatten_members(flattening, type, offset);
	if (type->key.kind != DWARVES_ARRAY || type_has(type, TRAIT_VECTOR)) {
		add_scalar(value, type, offset);
		return true;
	}
	value->has_array = true;
	for (uint64_t i = 0; i < type->key.length && type->key.size && !value->has_many_parts; i++)
		if (!flatten(flattening, type->key.target, offset + i * type->key.target->key.size))
			return false;
	return true;
}

struct passed_value *type_as_passed_value(const struct dwarves_type *type, struct passed_value *out)
{
	const struct dwarves_type *bare = type_strip(type);
	struct flattening flattening = { .value = out };

	*out = (struct passed_value){
		.size = type->key.size,
		.forced_alignment = bare->key.alignment,
		.is_aggregate = kind_is_aggregate(bare->key.kind),
		.is_complex = is_complex(bare),
	};
	return bare->key.kind == DWARVES_VOID || flatten(&flattening, type, 0) ? out : NULL;
}

struct call_abi machine_call_abi(const struct machine *machine, unsigned options)
{
	const struct arch *arch = machine->arch;

	return (struct call_abi){
		.convention = options & ABI_OTHER_CONVENTION ? arch->other_convention : arch->convention,
		.pointer_size = machine->pointer_size,
		.options = options,
	};
}

/* A C++ class is never sure here, since its constructors may send it through memory. */
static const struct passed_value *sure_value(const struct dwarves_type *type, bool is_cxx,
					     struct passed_value *out)
{
	if (is_cxx && kind_is_aggregate(type_strip(type)->key.kind))
		return NULL;
	return type_as_passed_value(type, out);
}

struct arguments arguments_start(const struct dwarves_type *result, unsigned options, bool is_cxx)
{
	struct call_abi abi = machine_call_abi(result->key.machine, options);
	struct passed_value value;

	return (struct arguments){ .walk = argument_walk_start(abi, sure_value(result, is_cxx, &value)),
				   .is_cxx = is_cxx };
}

int arguments_next(struct arguments *arguments, const struct dwarves_type *parameter)
{
	struct passed_value value;

	if (!arguments->walk.abi.convention)
		return -1;
	return argument_walk_next(&arguments->walk, sure_value(parameter, arguments->is_cxx, &value));
}
