/* LoongArch: "Application Binary Interface for the LoongArch Architecture". */
#include "arch/machines.h"

enum {
	MACHINE_LOONGARCH = 258,
	LOONGARCH_FLOAT_ABI = 0x7,
	LOONGARCH_32 = 1,
	LOONGARCH_64 = 2,
	LOONGARCH_TLS_DTPREL32 = 8,
	LOONGARCH_TLS_DTPREL64 = 9,
	LOONGARCH_ADD8 = 47,
	LOONGARCH_ADD16 = 48,
	LOONGARCH_ADD24 = 49,
	LOONGARCH_ADD32 = 50,
	LOONGARCH_ADD64 = 51,
	LOONGARCH_SUB8 = 52,
	LOONGARCH_SUB16 = 53,
	LOONGARCH_SUB24 = 54,
	LOONGARCH_SUB32 = 55,
	LOONGARCH_SUB64 = 56,
	LOONGARCH_ADD6 = 105,
	LOONGARCH_SUB6 = 106,
	LOONGARCH_ADD_ULEB128 = 107,
	LOONGARCH_SUB_ULEB128 = 108,
};

static const struct register_bank registers[] = {
	{ .first = 0, .count = 32, .names = "r" },
	{ .first = 32, .count = 32, .names = "f" },
	{ 0 },
};

static const struct relocation_type relocations[] = {
	{ .number = LOONGARCH_32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = LOONGARCH_64, .action = RELOCATION_SET, .bits = 64 },
	{ .number = LOONGARCH_TLS_DTPREL32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = LOONGARCH_TLS_DTPREL64, .action = RELOCATION_SET, .bits = 64 },
	{ .number = LOONGARCH_ADD6, .action = RELOCATION_ADD, .bits = 6 },
	{ .number = LOONGARCH_ADD8, .action = RELOCATION_ADD, .bits = 8 },
	{ .number = LOONGARCH_ADD16, .action = RELOCATION_ADD, .bits = 16 },
	{ .number = LOONGARCH_ADD24, .action = RELOCATION_ADD, .bits = 24 },
	{ .number = LOONGARCH_ADD32, .action = RELOCATION_ADD, .bits = 32 },
	{ .number = LOONGARCH_ADD64, .action = RELOCATION_ADD, .bits = 64 },
	{ .number = LOONGARCH_SUB6, .action = RELOCATION_SUBTRACT, .bits = 6 },
	{ .number = LOONGARCH_SUB8, .action = RELOCATION_SUBTRACT, .bits = 8 },
	{ .number = LOONGARCH_SUB16, .action = RELOCATION_SUBTRACT, .bits = 16 },
	{ .number = LOONGARCH_SUB24, .action = RELOCATION_SUBTRACT, .bits = 24 },
	{ .number = LOONGARCH_SUB32, .action = RELOCATION_SUBTRACT, .bits = 32 },
	{ .number = LOONGARCH_SUB64, .action = RELOCATION_SUBTRACT, .bits = 64 },
	{ .number = LOONGARCH_ADD_ULEB128, .action = RELOCATION_ADD, .bits = RELOCATION_ULEB128 },
	{ .number = LOONGARCH_SUB_ULEB128, .action = RELOCATION_SUBTRACT, .bits = RELOCATION_ULEB128 },
	{ 0 },
};

static const struct convention convention = {
	.classify = classify_like_riscv,
	.integer_count = 8,
	.integer_registers = { 4, 5, 6, 7, 8, 9, 10, 11 },
	.float_count = 8,
	.overflow = OVERFLOW_SPLITS,
	.ignores_empty_structs = true,
	.floats_overflow_to_integers = true,
};

static unsigned options_of_file(const struct abi_marks *marks)
{
	static const unsigned options[LOONGARCH_FLOAT_ABI + 1] = {
		[1] = ABI_SOFT_FLOAT, [2] = ABI_SINGLE_FLOAT, [3] = ABI_DOUBLE_FLOAT
	};

	return options[marks->elf_flags & LOONGARCH_FLOAT_ABI];
}

static const char *abi_name(uint32_t elf_flags __attribute__((unused)), unsigned options)
{
	if (options & ABI_DOUBLE_FLOAT)
		return "double-float";
	if (options & ABI_SINGLE_FLOAT)
		return "single-float";
	return options & ABI_SOFT_FLOAT ? "soft-float" : "";
}

/* clang 19 aligns _BitInt(128) to 8, and clang 22 to 16: see test_machines.py. */
static unsigned options_of_compiler(const struct compiler *compiler)
{
	return compiler->clang_version && compiler->clang_version < 22 ? ABI_NARROW_BIT_INTS : 0;
}

const struct arch arch_loongarch = {
	.name = "LoongArch",
	.elf_machine = MACHINE_LOONGARCH,
	.alignment = { .scalar_limit = 16,
		       .vector_limit = ALIGNMENT_UNLIMITED,
		       .clang_atomic_limit = { 4, 8 } },
	.sibling = { MACHINE_LOONGARCH, MACHINE_LOONGARCH },
	.long_double_size = { 16, 16 },
	.registers = registers,
	.convention = &convention,
	.relocations = relocations,
	.pt_regs_member = "csr_era",
	.options_of_file = options_of_file,
	.abi_name = abi_name,
	.options_of_compiler = options_of_compiler,
};
