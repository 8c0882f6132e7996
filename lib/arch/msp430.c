/* MSP430: "MSP430 Embedded Application Binary Interface". */
#include "arch/machines.h"

enum {
	MSP430_32 = 1,
	MSP430_ABS16 = 2,
	MSP430_16_BYTE = 5,
	MSP430_8 = 9,
};

static const struct register_bank registers[] = {
	{ .first = 0, .count = 16, .names = "r" },
	{ 0 },
};

static const struct relocation_type relocations[] = {
	{ .number = MSP430_32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = MSP430_ABS16, .action = RELOCATION_SET, .bits = 16 },
	{ .number = MSP430_16_BYTE, .action = RELOCATION_SET, .bits = 16 },
	{ .number = MSP430_8, .action = RELOCATION_SET, .bits = 8 },
	{ 0 },
};

const struct arch arch_msp430 = {
	.name = "MSP430",
	.elf_machine = EM_MSP430,
	.pointer_size = 2,
	.alignment = { .scalar_limit = 2, .vector_limit = ALIGNMENT_UNLIMITED },
	.registers = registers,
	.relocations = relocations,
};
