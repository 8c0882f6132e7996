/* RISC-V: "RISC-V ABIs Specification". */
#include "arch/machines.h"

enum {
	RISCV_SET_ULEB128 = 60,
	RISCV_SUB_ULEB128 = 61,
	RISCV_FLAG_EMBEDDED = 0x8,
};

static const struct register_bank registers[] = {
	{ .first = 0, .names = "zero ra sp gp tp t0 t1 t2 s0 s1" },
	{ .first = 10, .count = 8, .names = "a" },
	{ .first = 18, .count = 10, .names = "s", .first_suffix = 2 },
	{ .first = 28, .count = 4, .names = "t", .first_suffix = 3 },
	{ .first = 32, .count = 32, .names = "f" },
	{ 0 },
};

static const struct relocation_type relocations[] = {
	{ .number = R_RISCV_32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = R_RISCV_64, .action = RELOCATION_SET, .bits = 64 },
	{ .number = R_RISCV_ADD8, .action = RELOCATION_ADD, .bits = 8 },
	{ .number = R_RISCV_ADD16, .action = RELOCATION_ADD, .bits = 16 },
	{ .number = R_RISCV_ADD32, .action = RELOCATION_ADD, .bits = 32 },
	{ .number = R_RISCV_ADD64, .action = RELOCATION_ADD, .bits = 64 },
	{ .number = R_RISCV_SUB6, .action = RELOCATION_SUBTRACT, .bits = 6 },
	{ .number = R_RISCV_SUB8, .action = RELOCATION_SUBTRACT, .bits = 8 },
	{ .number = R_RISCV_SUB16, .action = RELOCATION_SUBTRACT, .bits = 16 },
	{ .number = R_RISCV_SUB32, .action = RELOCATION_SUBTRACT, .bits = 32 },
	{ .number = R_RISCV_SUB64, .action = RELOCATION_SUBTRACT, .bits = 64 },
	{ .number = RISCV_SUB_ULEB128, .action = RELOCATION_SUBTRACT, .bits = RELOCATION_ULEB128 },
	{ .number = R_RISCV_SET6, .action = RELOCATION_SET, .bits = 6 },
	{ .number = R_RISCV_SET8, .action = RELOCATION_SET, .bits = 8 },
	{ .number = R_RISCV_SET16, .action = RELOCATION_SET, .bits = 16 },
	{ .number = R_RISCV_SET32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = RISCV_SET_ULEB128, .action = RELOCATION_SET, .bits = RELOCATION_ULEB128 },
	{ .number = R_RISCV_TLS_DTPREL32, .action = RELOCATION_SET, .bits = 32, .bias = 0x800 },
	{ .number = R_RISCV_TLS_DTPREL64, .action = RELOCATION_SET, .bits = 64, .bias = 0x800 },
	{ 0 },
};

/* One float, two, or a float and an integer, however they are nested, each get a register of their kind. */
static struct passing classify_pair(const struct call_abi *abi, const struct passed_value *value)
{
	unsigned widest_float = abi->options & ABI_SINGLE_FLOAT ? 4 : 8;
	struct passing passing = { .way = PASSING_REGISTERS };

	if (value->count > 2 || value->has_many_parts || value->has_union || (abi->options & ABI_SOFT_FLOAT))
		return passing_by(PASSING_NOTHING);
	for (unsigned i = 0; i < value->count; i++) {
		const struct value_part *part = &value->parts[i];

		if (part->kind == PART_FLOAT && part->size <= widest_float) {
			passing.starts_in_float |= i == 0;
			passing.floats++;
		} else if (part->kind == PART_INTEGER && part->size <= abi->pointer_size) {
			passing.integers++;
		} else {
			return passing_by(PASSING_NOTHING);
		}
	}
	return passing.floats ? passing : passing_by(PASSING_NOTHING);
}

struct passing classify_like_riscv(const struct call_abi *abi, const struct passed_value *value,
				   bool is_result __attribute__((unused)))
{
	struct passing pair = classify_pair(abi, value);

	if (pair.way == PASSING_REGISTERS)
		return abi->options & (ABI_SINGLE_FLOAT | ABI_DOUBLE_FLOAT) ? pair
									    : passing_by(PASSING_UNKNOWN);
	if (value->size > UINT64_C(2) * abi->pointer_size)
		return passing_by(PASSING_REFERENCE);
	return passing_in_integers(value->size, abi->pointer_size);
}

static const struct convention convention = {
	.classify = classify_like_riscv,
	.integer_count = 8,
	.integer_registers = { 10, 11, 12, 13, 14, 15, 16, 17 },
	.float_count = 8,
	.overflow = OVERFLOW_SPLITS,
	.ignores_empty_structs = true,
	.floats_overflow_to_integers = true,
};

/* For cores with sixteen registers. */
static const struct convention embedded_convention = {
	.classify = classify_like_riscv,
	.integer_count = 6,
	.integer_registers = { 10, 11, 12, 13, 14, 15 },
	.overflow = OVERFLOW_SPLITS,
	.ignores_empty_structs = true,
};

static unsigned options_of_file(const struct abi_marks *marks)
{
	switch (marks->elf_flags & EF_RISCV_FLOAT_ABI) {
	case EF_RISCV_FLOAT_ABI_SOFT:
		return ABI_SOFT_FLOAT | (marks->elf_flags & RISCV_FLAG_EMBEDDED ? ABI_OTHER_CONVENTION : 0);
	case EF_RISCV_FLOAT_ABI_SINGLE:
		return ABI_SINGLE_FLOAT;
	case EF_RISCV_FLOAT_ABI_DOUBLE:
		return ABI_DOUBLE_FLOAT;
	default:
		return 0;
	}
}

static const char *abi_name(uint32_t elf_flags, unsigned options)
{
	if (elf_flags & RISCV_FLAG_EMBEDDED)
		return "embedded";
	if (options & ABI_DOUBLE_FLOAT)
		return "double-float";
	if (options & ABI_SINGLE_FLOAT)
		return "single-float";
	return options & ABI_SOFT_FLOAT ? "soft-float" : "";
}

const struct arch arch_riscv = {
	.name = "RISC-V",
	.elf_machine = EM_RISCV,
	.alignment = { .scalar_limit = 16,
		       .vector_limit = ALIGNMENT_UNLIMITED,
		       .bit_int_limit = 8,
		       .clang_atomic_limit = { 16, 16 } },
	.malloc_alignment_32 = 16,
	.sibling = { EM_RISCV, EM_RISCV },
	.long_double_size = { 16, 16 },
	.registers = registers,
	.convention = &convention,
	.relocations = relocations,
	.other_convention = &embedded_convention,
	.pt_regs_member = "epc",
	.options_of_file = options_of_file,
	.abi_name = abi_name,
};
