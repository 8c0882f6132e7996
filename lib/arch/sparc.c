/* SPARC: "SPARC Compliance Definition". It has no convention here, since a parameter's register changes its
 * name when the function shifts the register window, which some functions never do. */
#include "arch/machines.h"

static const struct register_bank registers[] = {
	{ .first = 0, .count = 8, .names = "g" },   { .first = 8, .names = "o0 o1 o2 o3 o4 o5 sp o7" },
	{ .first = 16, .count = 8, .names = "l" },  { .first = 24, .names = "i0 i1 i2 i3 i4 i5 fp i7" },
	{ .first = 32, .count = 32, .names = "f" }, { 0 },
};

static const struct relocation_type relocations[] = {
	{ .number = R_SPARC_32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = R_SPARC_64, .action = RELOCATION_SET, .bits = 64 },
	{ .number = R_SPARC_16, .action = RELOCATION_SET, .bits = 16 },
	{ .number = R_SPARC_UA16, .action = RELOCATION_SET, .bits = 16 },
	{ .number = R_SPARC_UA32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = R_SPARC_UA64, .action = RELOCATION_SET, .bits = 64 },
	{ .number = R_SPARC_TLS_DTPOFF32, .action = RELOCATION_SET, .bits = 32 },
	{ .number = R_SPARC_TLS_DTPOFF64, .action = RELOCATION_SET, .bits = 64 },
	{ 0 },
};

const struct arch arch_sparc = {
	.name = "SPARC",
	.elf_machine = EM_SPARC,
	.alignment = { .scalar_limit = 8,
		       .vector_limit = ALIGNMENT_UNLIMITED,
		       .clang_atomic_limit = { 8, 8 } },
	.malloc_alignment_32 = 8,
	.sibling = { EM_SPARC, EM_SPARCV9 },
	.long_double_size = { 16, 16 },
	.registers = registers,
	.relocations = relocations,
};

const struct arch arch_sparcv9 = {
	.name = "SPARC V9",
	.elf_machine = EM_SPARCV9,
	.alignment = { .scalar_limit = 16,
		       .vector_limit = ALIGNMENT_UNLIMITED,
		       .bit_int_limit = 8,
		       .clang_atomic_limit = { 8, 8 } },
	.malloc_alignment_32 = 16,
	.sibling = { EM_SPARC, EM_SPARCV9 },
	.long_double_size = { 16, 16 },
	.registers = registers,
	.relocations = relocations,
	.pt_regs_member = "tnpc",
};
