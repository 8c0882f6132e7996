#include "layout/abi.h"

#include <dwarf.h>
#include <elf.h>
#include <string.h>

enum {
	MACHINE_LOONGARCH = 258, /* newer than some elf.h */
	UNLIMITED = TYPE_ALIGNMENT_LIMIT,
};

/* A scalar or a vector is aligned to its size, up to these limits. */
static const struct abi {
	uint16_t machine;
	uint32_t scalar_limit, vector_limit;
} abis[] = {
	{ EM_X86_64, 16, UNLIMITED }, { EM_386, 4, UNLIMITED },
	{ EM_AARCH64, 16, 16 },	      { EM_ARM, 8, 8 },
	{ EM_PPC, 16, UNLIMITED },    { EM_PPC64, 16, UNLIMITED },
	{ EM_S390, 8, UNLIMITED },    { EM_RISCV, 16, UNLIMITED },
	{ EM_MIPS, 16, UNLIMITED },   { MACHINE_LOONGARCH, 16, UNLIMITED },
	{ EM_BPF, 16, UNLIMITED },    { EM_MSP430, 2, UNLIMITED },
	{ EM_AVR, 1, UNLIMITED },
};

static const struct abi unknown_abi = { EM_NONE, 8, UNLIMITED };

static const struct abi *abi_of(const struct machine *machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(abis); i++)
		if (abis[i].machine == machine->elf_machine)
			return &abis[i];
	return &unknown_abi;
}

bool abi_is_known(const struct machine *machine)
{
	return abi_of(machine) != &unknown_abi;
}

bool abi_bitfields_straddle(const struct dwarves_type *holder)
{
	return holder->key.machine->elf_machine == EM_AVR && !(holder->notes & NOTE_CLANG);
}

bool abi_unnamed_bitfields_align(const struct machine *machine)
{
	return machine->elf_machine == EM_ARM || machine->elf_machine == EM_AARCH64;
}

static uint32_t scalar_alignment(const struct type_key *key)
{
	bool is_complex = key->encoding == DW_ATE_complex_float || key->encoding == DW_ATE_lo_user;
	uint64_t natural = max_u64(lowest_bit(is_complex ? key->size / 2 : key->size), 1);
	uint64_t limit = abi_of(key->machine)->scalar_limit;

	/* The i386 ABI predates __float128 and the decimal types, which got their natural alignment. */
	if (key->machine->elf_machine == EM_386 && (natural == 16 || key->encoding == DW_ATE_decimal_float))
		limit = 16;
	if (key->name && strstr(key->name, "_BitInt") && key->machine->elf_machine != EM_AARCH64)
		limit = min_u64(limit, 8);
	return min_u64(natural, limit);
}

static uint32_t vector_alignment(const struct dwarves_type *type)
{
	const struct machine *machine = type->key.machine;
	uint64_t natural = max_u64(lowest_bit(type->key.size), 1);

	return min_u64(natural, abi_of(machine)->vector_limit);
}

static uint32_t atomic_alignment(const struct dwarves_type *type)
{
	const struct machine *machine = type->key.machine;
	uint64_t size = type->key.size, plain = type->key.target->alignment;

	if (!is_power_of_two(size))
		return plain;
	if (type->notes & NOTE_CLANG)
		return size <= machine_clang_atomic_limit(machine) ? size : plain;

	uint64_t limit = machine->elf_machine == EM_386 ? 16 : abi_of(machine)->scalar_limit;

	return size <= 16 ? max_u64(plain, min_u64(size, limit)) : plain;
}

uint32_t abi_alignment(const struct dwarves_type *type)
{
	const struct type_key *key = &type->key;

	if (key->alignment)
		return key->alignment;
	if (kind_is_pointer(key->kind))
		return min_u64(min_u64(lowest_bit(key->size), key->machine->pointer_size),
			       abi_of(key->machine)->scalar_limit);
	if (key->kind == DWARVES_ATOMIC)
		return atomic_alignment(type);
	if (type_has(type, TRAIT_VECTOR))
		return vector_alignment(type);
	return kind_wraps_target(key->kind) ? key->target->alignment : scalar_alignment(key);
}
