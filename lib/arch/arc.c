/* 32-bit ARC, in its two generations: "ARCv2 System V ABI Supplement". */
#include "arch/machines.h"

static const struct register_bank registers[] = {
	{ .first = 0, .count = 26, .names = "r" },
	{ .first = 26, .names = "gp fp sp ilink r30 blink" },
	{ 0 },
};

static const struct relocation_type relocations[] = {
	{ .number = R_ARC_8, .action = RELOCATION_SET, .bits = 8 },
	{ .number = R_ARC_16, .action = RELOCATION_SET, .bits = 16 },
	{ .number = R_ARC_32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = R_ARC_TLS_DTPOFF, .action = RELOCATION_SET, .bits = 32 },
	{ 0 },
};

static const struct convention convention = {
	.classify = classify_words_only,
	.integer_count = 8,
	.integer_registers = { 0, 1, 2, 3, 4, 5, 6, 7 },
};

const struct arch arch_arcompact = {
	.name = "ARCompact",
	.elf_machine = EM_ARC_COMPACT,
	.alignment = { .scalar_limit = 4, .vector_limit = ALIGNMENT_UNLIMITED },
	.registers = registers,
	.convention = &convention,
	.relocations = relocations,
};

const struct arch arch_arcv2 = {
	.name = "ARCv2",
	.elf_machine = EM_ARCV2,
	.alignment = { .scalar_limit = 4, .vector_limit = ALIGNMENT_UNLIMITED },
	.registers = registers,
	.convention = &convention,
	.relocations = relocations,
	.pt_regs_member = "status32", /* ARCompact has it too, and the same rules */
};
