/* x86-64 and x32: "System V Application Binary Interface, AMD64 Architecture Processor Supplement". */
#include "arch/machines.h"

static const struct register_bank registers[] = {
	{ .first = 0, .names = "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip" },
	{ .first = 17, .count = 16, .names = "xmm" },
	{ .first = 33, .count = 8, .names = "st" },
	{ .first = 41, .count = 8, .names = "mm" },
	{ .first = 67, .count = 16, .names = "xmm", .first_suffix = 16 },
	{ .first = 118, .count = 8, .names = "k" },
	{ 0 },
};

static const struct relocation_type relocations[] = {
	{ .number = R_X86_64_32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = R_X86_64_64, .action = RELOCATION_SET, .bits = 64 },
	{ .number = R_X86_64_32S, .action = RELOCATION_SET, .bits = 32 },
	{ .number = R_X86_64_16, .action = RELOCATION_SET, .bits = 16 },
	{ .number = R_X86_64_8, .action = RELOCATION_SET, .bits = 8 },
	{ .number = R_X86_64_DTPOFF32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = R_X86_64_DTPOFF64, .action = RELOCATION_SET, .bits = 64 },
	{ 0 },
};

/* Each eight bytes take an integer register if any integer lies in them, and otherwise an SSE register. */
static struct passing classify_eightbytes(const struct passed_value *value)
{
	unsigned integers = 0, floats = 0, wide_floats = 0; /* a bit for each eight bytes */
	unsigned all = value->size > 8 ? 3 : 1;

	for (unsigned i = 0; i < value->count; i++) {
		const struct value_part *part = &value->parts[i];
		unsigned covered = 1U << part->offset / 8 | 1U << (part->offset + part->size - 1) / 8;

		if (part_is_integer(part))
			integers |= covered;
		else if (part->size > 8)
			wide_floats |= covered;
		else
			floats |= covered;
	}
	/* Bytes without a part are padding, which takes no register, or unnamed bit-fields, which may. */
	if ((integers | floats | wide_floats) != all &&
	    max_u64(value->alignment, value->forced_alignment) < 16)
		return passing_by(PASSING_UNKNOWN);
	if (wide_floats && !integers && !(floats & 2))
		return passing_in_floats(1, 16);
	floats = (floats | wide_floats) & ~integers;
	return (struct passing){
		.way = PASSING_REGISTERS,
		.integers = __builtin_popcount(integers),
		.floats = __builtin_popcount(floats),
		.starts_in_float = floats & 1,
	};
}

static struct passing classify(const struct call_abi *abi, const struct passed_value *value, bool is_result)
{
	bool is_lone_part =
		value->count == 1 && !value->has_many_parts && value->parts[0].size == value->size;

	if (is_result && value->is_aggregate && (abi->options & ABI_RESULTS_IN_MEMORY))
		return passing_by(PASSING_MEMORY);
	if (value->size <= 32 && !value->has_many_parts && value_has_part(value, PART_LONG_DOUBLE)) {
		/* It comes back on the x87 stack, whose registers hold ten bytes. */
		if (is_result && (is_lone_part || value->is_complex))
			return passing_in_floats(value->count, 10);
		/* In a union, integers can win over it. */
		return passing_by(value->has_union && value->size == 16 ? PASSING_UNKNOWN : PASSING_MEMORY);
	}
	/* Without AVX it goes in memory, which moves the other parameters only if it is the result. */
	if (value->size > 16 && is_lone_part && value->parts[0].kind == PART_VECTOR)
		return is_result ? passing_by(PASSING_UNKNOWN) : passing_in_floats(1, value->size);
	if (value->size > 16 || value->has_misaligned_part)
		return passing_by(PASSING_MEMORY);
	return value->has_many_parts ? passing_by(PASSING_UNKNOWN) : classify_eightbytes(value);
}

static const struct convention convention = {
	.classify = classify,
	.integer_count = 6,
	.integer_registers = { 5, 4, 1, 2, 8, 9 },
	.float_count = 8,
	.first_float_register = 17,
	.overflow = OVERFLOW_SKIPS,
	.ignores_empty_structs = true,
	.linux_reads_arguments = true,
	.linux_reads_stack_arguments = true,
};

/* Microsoft's, for __attribute__((ms_abi)): the Nth parameter has the Nth register of one kind or the other.
 */
static struct passing classify_microsoft(const struct call_abi *abi __attribute__((unused)),
					 const struct passed_value *value, bool is_result)
{
	bool is_float = !value->is_aggregate && !value->is_complex && !value_is_all_integers(value);

	if (is_result && value->size == 16 && !value->is_aggregate && !value->is_complex)
		return value_has_part(value, PART_LONG_DOUBLE) ? passing_by(PASSING_UNKNOWN)
							       : passing_in_floats(1, 16);
	if (value->size > 8 || !is_power_of_two(value->size))
		return passing_by(PASSING_REFERENCE);
	return (struct passing){ .way = PASSING_REGISTERS, .integers = 1, .starts_in_float = is_float };
}

static const struct convention microsoft_convention = {
	.classify = classify_microsoft,
	.integer_count = 4,
	.integer_registers = { 2, 1, 8, 9 },
};

static unsigned options_of_compiler(const struct compiler *compiler)
{
	unsigned options = compiler_has_flag(compiler, "-mabi=ms", "-mabi=sysv") ? ABI_OTHER_CONVENTION : 0;

	if (compiler->gcc_version &&
	    compiler_has_flag(compiler, "-fpcc-struct-return", "-freg-struct-return"))
		options |= ABI_RESULTS_IN_MEMORY;
	return options;
}

const struct arch arch_x86_64 = {
	.name = "x86-64",
	.elf_machine = EM_X86_64,
	.alignment = { .scalar_limit = 16,
		       .vector_limit = ALIGNMENT_UNLIMITED,
		       .bit_int_limit = 8,
		       .clang_atomic_limit = { 16, 16 } },
	.malloc_alignment_32 = 16,
	.sibling = { EM_386, EM_X86_64 },
	.long_double_size = { 12, 16 },
	.long_double_format = LONG_DOUBLE_X87,
	.registers = registers,
	.convention = &convention,
	.relocations = relocations,
	.other_convention = &microsoft_convention,
	.pt_regs_member = "orig_ax",
	.options_of_compiler = options_of_compiler,
};
