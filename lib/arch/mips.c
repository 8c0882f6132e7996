/* MIPS, with the ABIs o32, n32 and n64. */
#include "arch/machines.h"

enum {
	MIPS_ABI_MASK = 0xf000,
	MIPS_ABI_O32 = 0x1000,
};

static const struct register_bank registers[] = {
	{ .first = 0, .count = 32, .names = "r" },
	{ .first = 32, .count = 32, .names = "f" },
	{ 0 },
};

static const struct relocation_type relocations[] = {
	{ .number = R_MIPS_32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = R_MIPS_64, .action = RELOCATION_SET, .bits = 64 },
	{ .number = R_MIPS_TLS_DTPREL32, .action = RELOCATION_SET, .bits = 32, .bias = 0x8000 },
	{ .number = R_MIPS_TLS_DTPREL64, .action = RELOCATION_SET, .bits = 64, .bias = 0x8000 },
	{ 0 },
};

/* The four registers that all three ABIs have for parameters. */
static const struct convention convention = {
	.classify = classify_words_only,
	.integer_count = 4,
	.integer_registers = { 4, 5, 6, 7 },
};

/* From the byte fp_abi of .MIPS.abiflags. The kinds of double-precision float can call each other. */
static unsigned float_option(const struct abi_marks *marks)
{
	enum {
		FP_ABI_OFFSET = 7
	};

	switch (marks->attributes.size > FP_ABI_OFFSET ? marks->attributes.data[FP_ABI_OFFSET]
						       : Val_GNU_MIPS_ABI_FP_ANY) {
	case Val_GNU_MIPS_ABI_FP_ANY:
		return 0;
	case Val_GNU_MIPS_ABI_FP_SOFT:
		return ABI_SOFT_FLOAT;
	case Val_GNU_MIPS_ABI_FP_SINGLE:
		return ABI_SINGLE_FLOAT;
	default:
		return ABI_DOUBLE_FLOAT;
	}
}

/* n32 has the pointers of a 32-bit machine, and the registers of a 64-bit one. */
static unsigned options_of_file(const struct abi_marks *marks)
{
	return float_option(marks) | (marks->elf_flags & EF_MIPS_ABI2 ? ABI_WIDE_ATOMICS : 0);
}

static const char *abi_name(uint32_t elf_flags, unsigned options)
{
	static const char *const names[][3] = { { "hard-float", "single-float", "soft-float" },
						{ "o32", "o32 single-float", "o32 soft-float" },
						{ "n32", "n32 single-float", "n32 soft-float" } };
	size_t abi = elf_flags & EF_MIPS_ABI2 ? 2 : (elf_flags & MIPS_ABI_MASK) == MIPS_ABI_O32;
	size_t floats = options & ABI_SOFT_FLOAT ? 2 : (options & ABI_SINGLE_FLOAT) != 0;

	return abi || floats || (options & ABI_DOUBLE_FLOAT) ? names[abi][floats] : "";
}

const struct arch arch_mips = {
	.name = "MIPS",
	.elf_machine = EM_MIPS,
	.alignment = { .scalar_limit = 16,
		       .vector_limit = ALIGNMENT_UNLIMITED,
		       .bit_int_limit = 8,
		       .clang_atomic_limit = { 4, 8 } },
	.sibling = { EM_MIPS, EM_MIPS },
	.long_double_size = { 8, 16 },
	.registers = registers,
	.convention = &convention,
	.relocations = relocations,
	.marks_code_in_bit_0 = true,
	.has_three_relocation_types = true,
	.pt_regs_member = "cp0_status",
	.attributes_section = ".MIPS.abiflags",
	.options_of_file = options_of_file,
	.abi_name = abi_name,
};
