#include "layout/abi.h"

#include <dwarf.h>
#include <string.h>

#include "arch/arch.h"

static const struct alignment_rules *rules_of(const struct machine *machine)
{
	static const struct alignment_rules guess = { .scalar_limit = 8,
						      .vector_limit = ALIGNMENT_UNLIMITED };

	return abi_is_known(machine) ? &machine->arch->alignment : &guess;
}

bool abi_is_known(const struct machine *machine)
{
	return arch_has_alignment_rules(machine->arch);
}

bool abi_bitfields_straddle(const struct dwarves_type *holder)
{
	return rules_of(holder->key.machine)->gcc_bitfields_straddle && !(holder->notes & NOTE_CLANG);
}

bool abi_unnamed_bitfields_align(const struct machine *machine)
{
	return rules_of(machine)->unnamed_bitfields_align;
}

static uint64_t natural_alignment(const struct type_key *key)
{
	bool is_complex = key->encoding == DW_ATE_complex_float || key->encoding == DW_ATE_lo_user;

	return max_u64(lowest_bit(is_complex ? key->size / 2 : key->size), 1);
}

static uint32_t scalar_alignment(const struct dwarves_type *type)
{
	const struct type_key *key = &type->key;
	const struct alignment_rules *rules = rules_of(key->machine);
	uint64_t natural = natural_alignment(key);

	if (key->name && strstr(key->name, "_BitInt")) {
		uint32_t limit = rules->bit_int_limit ?: rules->scalar_limit;

		return min_u64(natural, type_abi_options(type) & ABI_NARROW_BIT_INTS ? 8 : limit);
	}
	if (natural == 16 || key->encoding == DW_ATE_decimal_float)
		return min_u64(natural, rules->extension_limit ?: rules->scalar_limit);
	return min_u64(natural, rules->scalar_limit);
}

static unsigned vector_options(const struct dwarves_type *type)
{
	return type_abi_options(type) & (ABI_NARROW_VECTORS | ABI_NATURAL_VECTORS);
}

static uint32_t vector_alignment(const struct dwarves_type *type)
{
	const struct alignment_rules *rules = rules_of(type->key.machine);
	bool is_narrow = rules->narrow_vector_limit && vector_options(type) == ABI_NARROW_VECTORS;

	return min_u64(max_u64(lowest_bit(type->key.size), 1),
		       is_narrow ? rules->narrow_vector_limit : rules->vector_limit);
}

uint32_t abi_lesser_alignment(const struct dwarves_type *type)
{
	uint32_t narrow = rules_of(type->key.machine)->narrow_vector_limit;

	if (!narrow || !type_has(type, TRAIT_VECTOR) || type->key.alignment ||
	    is_power_of_two(vector_options(type)))
		return 0;
	return vector_alignment(type) > narrow ? narrow : 0;
}

static uint32_t atomic_alignment(const struct dwarves_type *type)
{
	const struct machine *machine = type->key.machine;
	const struct alignment_rules *rules = rules_of(machine);
	uint64_t size = type->key.size, plain = type->key.target->alignment;

	if (!is_power_of_two(size))
		return plain;
	if (type->notes & NOTE_CLANG) {
		uint64_t limit =
			arch_clang_atomic_limit(machine->arch, machine->pointer_size, type_abi_options(type));

		return size <= limit ? size : plain;
	}
	return size <= 16 ? max_u64(plain, min_u64(size, rules->extension_limit ?: rules->scalar_limit))
			  : plain;
}

uint32_t abi_alignment(const struct dwarves_type *type)
{
	const struct type_key *key = &type->key;

	if (key->alignment)
		return key->alignment;
	if (kind_is_pointer(key->kind))
		return min_u64(min_u64(lowest_bit(key->size), key->machine->pointer_size),
			       rules_of(key->machine)->scalar_limit);
	if (key->kind == DWARVES_ATOMIC)
		return atomic_alignment(type);
	if (type_has(type, TRAIT_VECTOR))
		return vector_alignment(type);
	return kind_wraps_target(key->kind) ? key->target->alignment : scalar_alignment(type);
}

const struct dwarves_type *abi_aligned_core(const struct dwarves_type *type)
{
	while (kind_wraps_target(type->key.kind) && type->key.kind != DWARVES_ATOMIC &&
	       !type->key.alignment && !type_has(type, TRAIT_VECTOR))
		type = type->key.target;
	return type;
}

/* `double` is one type for all units, whatever their flags, so the holder has to tell. */
uint32_t abi_raised_alignment(const struct dwarves_type *holder, const struct dwarves_type *type)
{
	if (likely(!(type_abi_options(holder) & ABI_ALIGN_DOUBLE)))
		return 0;

	const struct type_key *key = &abi_aligned_core(type)->key;
	bool is_scalar = key->kind == DWARVES_BASE || key->kind == DWARVES_ENUM;

	return is_scalar && !key->alignment && natural_alignment(key) == 8 ? 8 : 0;
}

/* gcc 12 and 16 hold such a struct in a register, and so take it for a number: see test_machines.py. */
uint32_t abi_aggregate_alignment(const struct dwarves_type *type, uint32_t alignment)
{
	const struct alignment_rules *rules = rules_of(type->key.machine);

	if (likely(!rules->gcc_limits_atomic_wrappers) || alignment != 8 || type->key.size != 8 ||
	    type->key.alignment || (type->notes & NOTE_CLANG) || (type_abi_options(type) & ABI_ALIGN_DOUBLE))
		return alignment;
	for (uint32_t i = 0; i < type->key.field_count; i++) {
		const struct field *field = &type->fields[i];
		bool is_atomic = abi_aligned_core(field->type)->key.kind == DWARVES_ATOMIC;

		if (field->alignment || !is_power_of_two(field->type->key.size) ||
		    (field->type->alignment == 8 && !is_atomic))
			return alignment;
	}
	return rules->scalar_limit;
}

const char *abi_other_rules(const struct dwarves_type *holder)
{
	unsigned options = type_abi_options(holder), pack = abi_options_pack(options);

	if (options & ABI_OTHER_ALIGNMENTS)
		return "it was compiled with a flag that changes how structs are aligned";
	for (uint32_t i = 0; (pack || (options & ABI_MS_BITFIELDS)) && i < holder->key.field_count; i++) {
		const struct field *field = &holder->fields[i];

		if (field->bit_size && (options & ABI_MS_BITFIELDS))
			return "it was compiled with -mms-bitfields, which places bit-fields by other rules";
		if (pack &&
		    (field->type->alignment > pack || (field->bit_size && !abi_bitfields_straddle(holder))))
			return "it was compiled with -fpack-struct, which lowers the alignment of its "
			       "members";
	}
	return NULL;
}
