#include "arch/arch.h"

#include <stdio.h>
#include <string.h>

#include "arch/machines.h"

static const struct arch *const machines[] = {
	&arch_x86_64,	 &arch_i386,	&arch_aarch64, &arch_arm,	&arch_riscv,
	&arch_loongarch, &arch_ppc,	&arch_ppc64,   &arch_s390,	&arch_mips,
	&arch_sparc,	 &arch_sparcv9, &arch_xtensa,  &arch_arcompact, &arch_arcv2,
	&arch_bpf,	 &arch_avr,	&arch_msp430,  &arch_m68k,	&arch_hexagon,
};

const struct arch *arch_at(size_t index)
{
	return index < ARRAY_SIZE(machines) ? machines[index] : NULL;
}

const struct arch *arch_of(unsigned elf_machine)
{
	static const struct arch unknown = { .long_double_format = LONG_DOUBLE_AMBIGUOUS };

	/* 32-bit code for an UltraSPARC has a number of its own, and the same ABI. */
	if (elf_machine == EM_SPARC32PLUS)
		return &arch_sparc;
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++)
		if (machines[i]->elf_machine == elf_machine)
			return machines[i];
	return &unknown;
}

uint64_t arch_clang_atomic_limit(const struct arch *arch, unsigned pointer_size, unsigned options)
{
	uint64_t limit = arch->alignment.clang_atomic_limit[arch_width(pointer_size)];

	if (!arch_has_alignment_rules(arch))
		return UINT64_C(2) * pointer_size;
	if (options & ABI_NARROW_ATOMICS)
		return limit / 2;
	return options & ABI_WIDE_ATOMICS ? 2 * limit : limit;
}

static bool name_in_bank(const struct register_bank *bank, unsigned index, char name[LONGEST_REGISTER_NAME])
{
	const char *word = bank->names;

	if (bank->count)
		return index < bank->count && snprintf(name, LONGEST_REGISTER_NAME, "%s%u", word,
						       (uint8_t)(bank->first_suffix + index)) > 0;
	for (; index && word; index--)
		word = strchr(word, ' ') ? strchr(word, ' ') + 1 : NULL;
	return word && snprintf(name, LONGEST_REGISTER_NAME, "%.*s", (int)strcspn(word, " "), word) > 0;
}

bool arch_register_name(const struct arch *arch, unsigned number, char name[LONGEST_REGISTER_NAME])
{
	for (const struct register_bank *bank = arch->registers; bank && bank->names; bank++)
		if (number >= bank->first && name_in_bank(bank, number - bank->first, name))
			return true;
	return false;
}

const struct relocation_type *arch_relocation_type(const struct arch *arch, uint32_t number)
{
	static const struct relocation_type none = { .action = RELOCATION_IGNORE };

	for (const struct relocation_type *type = arch->relocations; type && type->number; type++)
		if (type->number == number)
			return type;
	return number ? NULL : &none;
}

const char *arch_abi_name(const struct arch *arch, uint32_t elf_flags, unsigned options)
{
	return arch->abi_name ? arch->abi_name(elf_flags, options) : "";
}
