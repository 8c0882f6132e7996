/* Motorola 68000. It has no alignment rules here, since they differ from one system to the next. */
#include "arch/machines.h"

static const struct register_bank registers[] = {
	{ .first = 0, .count = 8, .names = "d" },
	{ .first = 8, .count = 8, .names = "a" },
	{ 0 },
};

static const struct relocation_type relocations[] = {
	{ .number = R_68K_32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = R_68K_TLS_LDO32, .action = RELOCATION_SET, .bits = 32, .bias = 0x8000 },
	{ 0 },
};

const struct arch arch_m68k = {
	.name = "m68k",
	.elf_machine = EM_68K,
	.long_double_format = LONG_DOUBLE_AMBIGUOUS,
	.registers = registers,
	.relocations = relocations,
};
