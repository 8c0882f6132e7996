/* PowerPC: "Power Architecture 32-bit ABI Supplement" and "64-Bit ELF V2 ABI Specification". */
#include "arch/machines.h"

#include "arch/attributes.h"

#define TAG_GNU_POWER_ABI_FP 4

static const struct register_bank registers[] = {
	{ .first = 0, .count = 32, .names = "r" },
	{ .first = 32, .count = 32, .names = "f" },
	{ 0 },
};

static const struct relocation_type relocations_32[] = {
	{ .number = R_PPC_ADDR32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = R_PPC_UADDR32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = R_PPC_DTPREL32, .action = RELOCATION_SET, .bits = 32, .bias = 0x8000 },
	{ 0 },
};

static const struct relocation_type relocations_64[] = {
	{ .number = R_PPC64_ADDR32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = R_PPC64_ADDR64, .action = RELOCATION_SET, .bits = 64 },
	{ .number = R_PPC64_UADDR32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = R_PPC64_UADDR64, .action = RELOCATION_SET, .bits = 64 },
	{ .number = R_PPC64_DTPREL64, .action = RELOCATION_SET, .bits = 64, .bias = 0x8000 },
	{ 0 },
};

static struct passing classify_32(const struct call_abi *abi, const struct passed_value *value,
				  bool is_result)
{
	/* Linux returns every struct in memory, and the BSDs only large ones. */
	if (value->is_aggregate)
		return passing_by(is_result && value->size <= 8 ? PASSING_UNKNOWN : PASSING_REFERENCE);
	if (value->size != 8 || value->is_complex || !value_is_all_integers(value))
		return classify_words_only(abi, value, is_result);
	return (struct passing){ .way = PASSING_REGISTERS, .integers = 2, .starts_even = !is_result };
}

static const struct convention convention_32 = {
	.classify = classify_32,
	.integer_count = 8,
	.integer_registers = { 3, 4, 5, 6, 7, 8, 9, 10 },
};

/* A float has a register of its own, but also uses up the integer register that would have held it. */
static struct passing classify_64(const struct call_abi *abi, const struct passed_value *value,
				  bool is_result)
{
	bool is_version_2 = abi->options & ABI_SMALL_RESULTS;
	unsigned floats = value_homogeneous_count(value);
	struct passing passing = passing_in_integers(value->size, 8);

	/* Compilers disagree on where values that are aligned to 16 start. */
	if (value->is_complex || max_u64(value->alignment, value->forced_alignment) > 8 ||
	    (floats && value->parts[0].kind != PART_FLOAT))
		return passing_by(PASSING_UNKNOWN);
	if (is_result && value->is_aggregate && !is_version_2)
		return passing_by(PASSING_MEMORY);
	if (floats == 1 && value->has_union && !is_version_2)
		return passing_by(PASSING_UNKNOWN);
	if (floats && floats <= (is_version_2 ? 8 : 1)) {
		passing.floats = floats;
		passing.float_size = value->parts[0].size;
		passing.starts_in_float = true;
	} else if (is_result && value->size > 16) {
		return passing_by(PASSING_MEMORY);
	}
	return passing;
}

static const struct convention convention_64 = {
	.classify = classify_64,
	.integer_count = 8,
	.integer_registers = { 3, 4, 5, 6, 7, 8, 9, 10 },
	.overflow = OVERFLOW_SPLITS,
};

static unsigned options_of_file(const struct abi_marks *marks)
{
	return (marks->elf_flags & EF_PPC64_ABI) == 2 ? ABI_SMALL_RESULTS : 0;
}

static const char *abi_name(uint32_t elf_flags, unsigned options __attribute__((unused)))
{
	return (elf_flags & EF_PPC64_ABI) == 2 ? "ELFv2" : "ELFv1";
}

/* gcc gives the tag only to code that passes floats. Its higher bits are about long double. */
static unsigned options_of_file_32(const struct abi_marks *marks)
{
	static const unsigned options[] = { 0, ABI_DOUBLE_FLOAT, ABI_SOFT_FLOAT, ABI_SINGLE_FLOAT };

	return options[attributes_number(marks, "gnu", TAG_GNU_POWER_ABI_FP) % ARRAY_SIZE(options)];
}

static const char *abi_name_32(uint32_t elf_flags __attribute__((unused)), unsigned options)
{
	if (options & ABI_SOFT_FLOAT)
		return "soft-float";
	if (options & ABI_SINGLE_FLOAT)
		return "single-float";
	return options & ABI_DOUBLE_FLOAT ? "hard-float" : "";
}

const struct arch arch_ppc = {
	.name = "PowerPC",
	.elf_machine = EM_PPC,
	.alignment = { .scalar_limit = 16,
		       .vector_limit = ALIGNMENT_UNLIMITED,
		       .bit_int_limit = 8,
		       .clang_atomic_limit = { 4, 4 } },
	.malloc_alignment_32 = 16,
	.sibling = { EM_PPC, EM_PPC64 },
	.long_double_size = { 16, 16 },
	.long_double_format = LONG_DOUBLE_AMBIGUOUS,
	.registers = registers,
	.pt_regs_member = "orig_gpr3",
	.convention = &convention_32,
	.relocations = relocations_32,
	.attributes_section = ".gnu.attributes",
	.options_of_file = options_of_file_32,
	.abi_name = abi_name_32,
};

/* clang 14 does not align an _Atomic of 16 bytes, and clang 19 does: see test_machines.py. */
static unsigned options_of_compiler(const struct compiler *compiler)
{
	return compiler->clang_version && compiler->clang_version < 15 ? ABI_NARROW_ATOMICS : 0;
}

const struct arch arch_ppc64 = {
	.name = "PowerPC64",
	.elf_machine = EM_PPC64,
	.alignment = { .scalar_limit = 16,
		       .vector_limit = ALIGNMENT_UNLIMITED,
		       .bit_int_limit = 8,
		       .clang_atomic_limit = { 16, 16 } },
	.malloc_alignment_32 = 16,
	.sibling = { EM_PPC, EM_PPC64 },
	.long_double_size = { 16, 16 },
	.long_double_format = LONG_DOUBLE_AMBIGUOUS,
	.registers = registers,
	.pt_regs_member = "orig_gpr3",
	.convention = &convention_64,
	.relocations = relocations_64,
	.options_of_file = options_of_file,
	.abi_name = abi_name,
	.may_have_function_descriptors = true,
	.options_of_compiler = options_of_compiler,
};
