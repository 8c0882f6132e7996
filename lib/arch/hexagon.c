/* Hexagon: "Qualcomm Hexagon Application Binary Interface". */
#include "arch/machines.h"

enum {
	HEXAGON_32 = 6,
};

static const struct register_bank registers[] = {
	{ .first = 0, .count = 32, .names = "r" },
	{ 0 },
};

static const struct relocation_type relocations[] = {
	{ .number = HEXAGON_32, .action = RELOCATION_SET, .bits = 32 },
	{ 0 },
};

const struct arch arch_hexagon = {
	.name = "Hexagon",
	.elf_machine = EM_QDSP6,
	.alignment = { .scalar_limit = 8,
		       .vector_limit = ALIGNMENT_UNLIMITED,
		       .clang_atomic_limit = { 8, 8 } },
	.registers = registers,
	.relocations = relocations,
};
