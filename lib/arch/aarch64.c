/* 64-bit Arm: "Procedure Call Standard for the Arm 64-bit Architecture". */
#include "arch/machines.h"

static const struct register_bank registers[] = {
	{ .first = 0, .count = 31, .names = "x" },
	{ .first = 31, .names = "sp" },
	{ .first = 64, .count = 32, .names = "v" },
	{ 0 },
};

static const struct relocation_type relocations[] = {
	{ .number = R_AARCH64_ABS32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = R_AARCH64_ABS64, .action = RELOCATION_SET, .bits = 64 },
	{ .number = R_AARCH64_P32_ABS32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = R_AARCH64_TLS_DTPREL, .action = RELOCATION_SET, .bits = 64 },
	{ 0 },
};

static struct passing classify(const struct call_abi *abi __attribute__((unused)),
			       const struct passed_value *value, bool is_result)
{
	unsigned floats = value_homogeneous_count(value);
	unsigned float_size = value->parts[0].size;
	bool is_odd_vector =
		floats && value->parts[0].kind == PART_VECTOR && float_size != 8 && float_size != 16;

	if (floats && floats <= 4 && !is_odd_vector)
		return passing_in_floats(floats, float_size);
	if (value->size > 16)
		return passing_by(PASSING_REFERENCE);

	struct passing passing = passing_in_integers(value->size, 8);

	/* An attribute on the struct as a whole does not count. */
	passing.starts_even = !is_result && value->size == 16 && value->alignment >= 16;
	return passing;
}

static const struct convention convention = {
	.classify = classify,
	.integer_count = 8,
	.integer_registers = { 0, 1, 2, 3, 4, 5, 6, 7 },
	.ignores_empty_structs = true,
	.result_has_own_register = true,
	.linux_reads_arguments = true,
};

/* clang 14 aligns _BitInt(128) to 8, and clang 19 to 16: see test_machines.py. */
static unsigned options_of_compiler(const struct compiler *compiler)
{
	return compiler->clang_version && compiler->clang_version < 19 ? ABI_NARROW_BIT_INTS : 0;
}

const struct arch arch_aarch64 = {
	.name = "AArch64",
	.elf_machine = EM_AARCH64,
	.alignment = { .scalar_limit = 16,
		       .vector_limit = 16,
		       .clang_atomic_limit = { 16, 16 },
		       .unnamed_bitfields_align = true },
	.sibling = { EM_ARM, EM_AARCH64 },
	.long_double_size = { 8, 16 },
	.registers = registers,
	.convention = &convention,
	.relocations = relocations,
	.pt_regs_member = "orig_x0",
	.options_of_compiler = options_of_compiler,
};
