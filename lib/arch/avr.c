/* AVR, whose ABI is what avr-gcc does. */
#include "arch/machines.h"

enum {
	AVR_32 = 1,
	AVR_16 = 4,
	AVR_8 = 26,
	AVR_DIFF8 = 30,
	AVR_DIFF16 = 31,
	AVR_DIFF32 = 32,
};

static const struct register_bank registers[] = {
	{ .first = 0, .count = 32, .names = "r" },
	{ 0 },
};

static const struct relocation_type relocations[] = {
	{ .number = AVR_32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = AVR_16, .action = RELOCATION_SET, .bits = 16 },
	{ .number = AVR_8, .action = RELOCATION_SET, .bits = 8 },
	/* The difference is in place already. These are for a linker that shortens the code. */
	{ .number = AVR_DIFF8, .action = RELOCATION_IGNORE },
	{ .number = AVR_DIFF16, .action = RELOCATION_IGNORE },
	{ .number = AVR_DIFF32, .action = RELOCATION_IGNORE },
	{ 0 },
};

const struct arch arch_avr = {
	.name = "AVR",
	.elf_machine = EM_AVR,
	.pointer_size = 2,
	.alignment = { .scalar_limit = 1,
		       .vector_limit = ALIGNMENT_UNLIMITED,
		       .gcc_bitfields_straddle = true,
		       .old_clang_aligns_short = true },
	.registers = registers,
	.relocations = relocations,
};
