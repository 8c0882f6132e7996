/* Xtensa, as in the ESP8266 and ESP32: "Xtensa Instruction Set Architecture Reference Manual". */
#include "arch/machines.h"

enum {
	XTENSA_32 = 1,
	XTENSA_DIFF8 = 17,
	XTENSA_DIFF16 = 18,
	XTENSA_DIFF32 = 19,
	XTENSA_TLS_DTPOFF = 52,
	XTENSA_PDIFF8 = 57,
	XTENSA_PDIFF16 = 58,
	XTENSA_PDIFF32 = 59,
	XTENSA_NDIFF8 = 60,
	XTENSA_NDIFF16 = 61,
	XTENSA_NDIFF32 = 62,
};

static const struct register_bank registers[] = {
	{ .first = 0, .count = 16, .names = "a" },
	{ 0 },
};

static const struct relocation_type relocations[] = {
	/* It adds to what the field holds, although it has an addend. */
	{ .number = XTENSA_32, .action = RELOCATION_ADD, .bits = 32 },
	{ .number = XTENSA_TLS_DTPOFF, .action = RELOCATION_SET, .bits = 32 },
	/* The difference is in place already. These are for a linker that shortens the code. */
	{ .number = XTENSA_DIFF8, .action = RELOCATION_IGNORE },
	{ .number = XTENSA_DIFF16, .action = RELOCATION_IGNORE },
	{ .number = XTENSA_DIFF32, .action = RELOCATION_IGNORE },
	{ .number = XTENSA_PDIFF8, .action = RELOCATION_IGNORE },
	{ .number = XTENSA_PDIFF16, .action = RELOCATION_IGNORE },
	{ .number = XTENSA_PDIFF32, .action = RELOCATION_IGNORE },
	{ .number = XTENSA_NDIFF8, .action = RELOCATION_IGNORE },
	{ .number = XTENSA_NDIFF16, .action = RELOCATION_IGNORE },
	{ .number = XTENSA_NDIFF32, .action = RELOCATION_IGNORE },
	{ 0 },
};

static struct passing classify(const struct call_abi *abi __attribute__((unused)),
			       const struct passed_value *value, bool is_result)
{
	struct passing passing = passing_in_integers(value->size, 4);
	uint64_t alignment = max_u64(value->alignment, value->forced_alignment);

	if (is_result)
		return value->size > 16 ? passing_by(PASSING_MEMORY) : passing;
	/* The halves of a complex number are two parameters. */
	if (alignment > 8 || value->is_complex)
		return passing_by(PASSING_UNKNOWN);
	passing.starts_even = alignment == 8;
	return passing;
}

/* As the called function sees them, which is the same with register windows and without. */
static const struct convention convention = {
	.classify = classify,
	.integer_count = 6,
	.integer_registers = { 2, 3, 4, 5, 6, 7 },
};

const struct arch arch_xtensa = {
	.name = "Xtensa",
	.elf_machine = EM_XTENSA,
	.alignment = { .scalar_limit = 16,
		       .vector_limit = ALIGNMENT_UNLIMITED,
		       .bit_int_limit = 8,
		       .clang_atomic_limit = { 4, 4 } },
	.registers = registers,
	.convention = &convention,
	.relocations = relocations,
	.pt_regs_member = "windowbase",
};
