/* BPF: Documentation/bpf in Linux. */
#include "arch/machines.h"

enum {
	BPF_ABS64 = 2,
	BPF_ABS32 = 3,
};

static const struct register_bank registers[] = {
	{ .first = 0, .count = 11, .names = "r" },
	{ 0 },
};

static const struct relocation_type relocations[] = {
	{ .number = BPF_ABS32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = BPF_ABS64, .action = RELOCATION_SET, .bits = 64 },
	/* Before LLVM 13, data used the numbers that instructions do. */
	{ .number = R_BPF_64_32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = R_BPF_64_64, .action = RELOCATION_SET, .bits = 64 },
	{ 0 },
};

static const struct convention convention = {
	.classify = classify_words_only,
	.integer_count = 5,
	.integer_registers = { 1, 2, 3, 4, 5 },
};

const struct arch arch_bpf = {
	.name = "BPF",
	.elf_machine = EM_BPF,
	.alignment = { .scalar_limit = 16,
		       .vector_limit = ALIGNMENT_UNLIMITED,
		       .bit_int_limit = 8,
		       .clang_atomic_limit = { 8, 8 } },
	.registers = registers,
	.convention = &convention,
	.relocations = relocations,
};
