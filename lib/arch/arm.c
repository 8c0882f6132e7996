/* 32-bit Arm: "Procedure Call Standard for the Arm Architecture". */
#include "arch/machines.h"

#include "arch/attributes.h"

enum {
	TAG_CPU_ARCH_PROFILE = 7,
	TAG_ABI_VFP_ARGS = 28,
};

static const struct register_bank registers[] = {
	{ .first = 0, .count = 13, .names = "r" },
	{ .first = 13, .names = "sp lr pc" },
	{ .first = 64, .count = 32, .names = "s" },
	{ .first = 256, .count = 32, .names = "d" },
	{ 0 },
};

static const struct relocation_type relocations[] = {
	{ .number = R_ARM_ABS32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = R_ARM_SBREL32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = R_ARM_TLS_LDO32, .action = RELOCATION_SET, .bits = 32 },
	{ 0 },
};

static struct passing classify(const struct call_abi *abi, const struct passed_value *value, bool is_result)
{
	unsigned floats = value_homogeneous_count(value);
	bool suits_float_registers = floats && floats <= 4;

	if (suits_float_registers && (abi->options & ABI_DOUBLE_FLOAT))
		return passing_in_floats(floats, value->parts[0].size);
	if (is_result && !value->is_aggregate && !value->is_complex)
		return passing_in_integers(value->size, 4);
	if (suits_float_registers && !(abi->options & ABI_SOFT_FLOAT))
		return passing_by(PASSING_UNKNOWN);
	if (is_result && value->size > 4)
		return passing_by(PASSING_MEMORY);

	struct passing passing = passing_in_integers(value->size, 4);

	passing.starts_even = value->alignment >= 8;
	return passing;
}

static const struct convention convention = {
	.classify = classify,
	.integer_count = 4,
	.integer_registers = { 0, 1, 2, 3 },
	.ignores_empty_structs = true,
};

static unsigned options_of_file(const struct abi_marks *marks)
{
	unsigned options = 0;

	/* Only the linker sets the flags; an object has the attribute. */
	if ((marks->elf_flags & EF_ARM_ABI_FLOAT_HARD) ||
	    attributes_number(marks, "aeabi", TAG_ABI_VFP_ARGS) == 1)
		options |= ABI_DOUBLE_FLOAT;
	else if ((marks->elf_flags & EF_ARM_ABI_FLOAT_SOFT) || marks->attributes.size)
		options |= ABI_SOFT_FLOAT;
	/* A Cortex-M has no atomic access to eight bytes. */
	if (attributes_number(marks, "aeabi", TAG_CPU_ARCH_PROFILE) == 'M')
		options |= ABI_NARROW_ATOMICS;
	return options;
}

static unsigned options_of_compiler(const struct compiler *compiler)
{
	const char *boundary = compiler_flag_value(compiler, "-mstructure-size-boundary=");
	bool is_old_abi =
		compiler_flag_value(compiler, "-mabi=apcs") || compiler_flag_value(compiler, "-mabi=atpcs");

	return is_old_abi || (boundary && *boundary != '8') ? ABI_OTHER_ALIGNMENTS : 0;
}

static const char *abi_name(uint32_t elf_flags __attribute__((unused)), unsigned options)
{
	if (options & ABI_DOUBLE_FLOAT)
		return "hard-float";
	return options & ABI_SOFT_FLOAT ? "soft-float" : "";
}

const struct arch arch_arm = {
	.name = "Arm",
	.elf_machine = EM_ARM,
	.alignment = { .scalar_limit = 8,
		       .vector_limit = 8,
		       .clang_atomic_limit = { 8, 8 },
		       .unnamed_bitfields_align = true },
	.malloc_alignment_32 = 8,
	.sibling = { EM_ARM, EM_AARCH64 },
	.long_double_size = { 8, 16 },
	.registers = registers,
	.convention = &convention,
	.relocations = relocations,
	.marks_code_in_bit_0 = true,
	.pt_regs_member = "uregs",
	.attributes_section = ".ARM.attributes",
	.options_of_file = options_of_file,
	.options_of_compiler = options_of_compiler,
	.abi_name = abi_name,
};
