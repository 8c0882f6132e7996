/* IBM Z: "ELF Application Binary Interface s390x Supplement". */
#include "arch/machines.h"

#include <stdlib.h>

#include "arch/attributes.h"

enum {
	TAG_GNU_S390_ABI_VECTOR = 8,
	VECTORS_IN_SOFTWARE = 1,
	VECTORS_IN_HARDWARE = 2,
};

static const struct register_bank registers[] = {
	{ .first = 0, .count = 16, .names = "r" },
	{ .first = 16, .names = "f0 f2 f4 f6 f1 f3 f5 f7 f8 f10 f12 f14 f9 f11 f13 f15" },
	{ 0 },
};

static const struct relocation_type relocations[] = {
	{ .number = R_390_32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = R_390_64, .action = RELOCATION_SET, .bits = 64 },
	{ .number = R_390_TLS_LDO32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = R_390_TLS_LDO64, .action = RELOCATION_SET, .bits = 64 },
	{ 0 },
};

static struct passing classify(const struct call_abi *abi, const struct passed_value *value, bool is_result)
{
	const struct value_part *first = value->parts;
	bool is_lone_part =
		value->count == 1 && !value->has_many_parts && !value->has_union && !value->has_array;

	if (is_result && value->is_aggregate)
		return passing_by(PASSING_MEMORY);
	if (is_lone_part && first->kind == PART_VECTOR)
		return passing_by(PASSING_UNKNOWN);
	if (value->is_complex || value->size > 8 || !is_power_of_two(value->size))
		return passing_by(PASSING_REFERENCE);
	if (is_lone_part && !part_is_integer(first) && !(abi->options & ABI_SOFT_FLOAT))
		return passing_in_floats(1, value->size);
	return passing_in_integers(value->size, abi->pointer_size);
}

static const struct convention convention = {
	.classify = classify,
	.integer_count = 5,
	.integer_registers = { 2, 3, 4, 5, 6 },
};

static unsigned options_of_file(const struct abi_marks *marks)
{
	uint64_t vectors = attributes_number(marks, "gnu", TAG_GNU_S390_ABI_VECTOR);

	if (vectors == VECTORS_IN_HARDWARE)
		return ABI_NARROW_VECTORS;
	return vectors == VECTORS_IN_SOFTWARE ? ABI_NATURAL_VECTORS : 0;
}

/* The vector facility came with z13, which is also called arch11. Older ones are z900, z990, z9, z10, z196.
 */
static bool has_vector_facility(const char *processor)
{
	if (strncmp(processor, "arch", strlen("arch")) == 0)
		return strtoul(processor + strlen("arch"), NULL, 10) >= 11;

	unsigned long model = *processor == 'z' ? strtoul(processor + 1, NULL, 10) : 0;

	return model >= 13 && model < 100;
}

static unsigned vector_option(const struct compiler *compiler)
{
	const char *processor = compiler_flag_value(compiler, "-march=");

	if (compiler_has_flag(compiler, "-mno-vx", "-mvx") ||
	    compiler_has_flag(compiler, "-msoft-float", "-mhard-float"))
		return ABI_NATURAL_VECTORS;
	if (compiler_has_flag(compiler, "-mvx", "-mno-vx"))
		return ABI_NARROW_VECTORS;
	if (!processor || strncmp(processor, "native", strlen("native")) == 0)
		return 0;
	return has_vector_facility(processor) ? ABI_NARROW_VECTORS : ABI_NATURAL_VECTORS;
}

static unsigned options_of_compiler(const struct compiler *compiler)
{
	unsigned options = vector_option(compiler);

	if (compiler_has_flag(compiler, "-msoft-float", "-mhard-float"))
		options |= ABI_SOFT_FLOAT;
	/* clang 14 aligns an _Atomic of 16 bytes to 8, and clang 19 to 16: see test_machines.py. */
	if (compiler->clang_version >= 17)
		options |= ABI_WIDE_ATOMICS;
	return options;
}

const struct arch arch_s390 = {
	.name = "s390",
	.elf_machine = EM_S390,
	.alignment = { .scalar_limit = 8,
		       .vector_limit = ALIGNMENT_UNLIMITED,
		       .narrow_vector_limit = 8,
		       .clang_atomic_limit = { 4, 8 } },
	.malloc_alignment_32 = 8,
	.sibling = { EM_S390, EM_S390 },
	.long_double_size = { 16, 16 },
	.registers = registers,
	.convention = &convention,
	.relocations = relocations,
	.pt_regs_member = "orig_gpr2",
	.attributes_section = ".gnu.attributes",
	.options_of_file = options_of_file,
	.options_of_compiler = options_of_compiler,
};
