/* 32-bit x86: "System V Application Binary Interface, Intel386 Architecture Processor Supplement". */
#include "arch/machines.h"

static const struct register_bank registers[] = {
	{ .first = 0, .names = "eax ecx edx ebx esp ebp esi edi eip" },
	{ .first = 11, .count = 8, .names = "st" },
	{ .first = 21, .count = 8, .names = "xmm" },
	{ 0 },
};

static const struct relocation_type relocations[] = {
	{ .number = R_386_32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = R_386_TLS_LDO_32, .action = RELOCATION_SET, .bits = 32 },
	{ 0 },
};

static struct passing classify(const struct call_abi *abi, const struct passed_value *value, bool is_result)
{
	if (!value->is_aggregate && value_has_part(value, PART_VECTOR))
		return passing_by(PASSING_UNKNOWN);
	if (!is_result)
		return passing_by(PASSING_MEMORY);
	if (value->is_aggregate && value->size <= 8 && (abi->options & ABI_SMALL_RESULTS))
		return passing_by(PASSING_UNKNOWN);
	if (value->is_aggregate || value->size > 12)
		return passing_by(PASSING_MEMORY);
	if (value->is_complex || value_is_all_integers(value))
		return passing_in_integers(value->size, 4);
	return passing_in_floats(1, 10);
}

/* With -mregparm some parameters are in registers, but we name none, so we name no wrong one. */
static const struct convention convention = {
	.classify = classify,
};

static unsigned options_of_compiler(const struct compiler *compiler)
{
	unsigned options = 0;

	if (compiler_has_flag(compiler, "-malign-double", "-mno-align-double"))
		options |= ABI_ALIGN_DOUBLE;
	if (compiler_has_flag(compiler, "-freg-struct-return", "-fpcc-struct-return"))
		options |= ABI_SMALL_RESULTS;
	/* Microsoft's layout also aligns double and long long to 8. */
	if (compiler_has_flag(compiler, "-mms-bitfields", "-mno-ms-bitfields"))
		options |= ABI_ALIGN_DOUBLE;
	return options;
}

const struct arch arch_i386 = {
	.name = "i386",
	.elf_machine = EM_386,
	.alignment = { .scalar_limit = 4,
		       .vector_limit = ALIGNMENT_UNLIMITED,
		       .extension_limit = 16,
		       .gcc_limits_atomic_wrappers = true,
		       .clang_atomic_limit = { 8, 8 } },
	.malloc_alignment_32 = 16,
	.sibling = { EM_386, EM_X86_64 },
	.long_double_size = { 12, 16 },
	.long_double_format = LONG_DOUBLE_X87,
	.registers = registers,
	.convention = &convention,
	.relocations = relocations,
	.pt_regs_member = "orig_ax",
	.options_of_compiler = options_of_compiler,
};
