/* The encodings are those of the Arm Architecture Reference Manual, "A64 Instruction Set Encoding". */
#include <elf.h>

#include "probe/machine.h"

static const char *const registers[] = {
	"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",	 "x7",	"x8",  "x9",  "x10",
	"x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
	"x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp",  "pc",
};

static int find_register(const char *name, unsigned *bits, unsigned *shift)
{
	*bits = *name == 'w' ? 32 : 64;
	*shift = 0;
	for (int i = 0; i < (int)ARRAY_SIZE(registers); i++)
		if (strcmp(name, registers[i]) == 0 ||
		    (*name == 'w' && *registers[i] == 'x' && strcmp(name + 1, registers[i] + 1) == 0))
			return i;
	return strcmp(name, "lr") == 0 ? 30 : -1;
}

/* The first that matches counts. */
static const struct encoding {
	uint32_t mask, value;
	enum instruction_kind kind;
	uint8_t offset_shift, offset_width; /* of a destination, in instructions */
	bool bars_probe, does_work;
} encodings[] = {
	{ 0xffffffff, 0xd503201f, INSTRUCTION_PADDING },
	{ 0xfc000000, 0x14000000, INSTRUCTION_JUMP, .offset_width = 26 },
	{ 0xfc000000, 0x94000000, INSTRUCTION_CALL, .offset_width = 26, .does_work = true },
	{ 0xff000000, 0x54000000, INSTRUCTION_BRANCH, .offset_shift = 5, .offset_width = 19 },
	{ 0x7e000000, 0x34000000, INSTRUCTION_BRANCH, .offset_shift = 5, .offset_width = 19 }, /* cbz */
	{ 0x7e000000, 0x36000000, INSTRUCTION_BRANCH, .offset_shift = 5, .offset_width = 14 }, /* tbz */
	{ 0xfffffc1f, 0xd61f0000, INSTRUCTION_INDIRECT_JUMP },
	{ 0xfffffc1f, 0xd63f0000, INSTRUCTION_CALL, .does_work = true },
	{ 0xfffffc1f, 0xd65f0000, INSTRUCTION_RETURN },
	{ 0xfee00000, 0xd6200000, INSTRUCTION_CALL, .bars_probe = true },   /* with authentication */
	{ 0xfe000000, 0xd6000000, INSTRUCTION_RETURN, .bars_probe = true }, /* likewise, and eret */
	{ 0xffe0001f, 0xd4200000, INSTRUCTION_TRAP, .bars_probe = true },   /* brk */
	{ 0xff000000, 0xd4000000, INSTRUCTION_PLAIN, .bars_probe = true },  /* svc, hvc */
	{ 0xffffff3f, 0xd503241f, INSTRUCTION_PLAIN },			    /* bti */
	{ 0xfffffd9f, 0xd503211f, INSTRUCTION_PLAIN },			    /* paciasp, but not autiasp */
	{ 0xffffffff, 0xd50320ff, INSTRUCTION_PLAIN },			    /* xpaclri */
	{ 0xfffff01f, 0xd503201f, INSTRUCTION_PLAIN, .bars_probe = true },  /* other hints */
	{ 0xfff8f01f, 0xd500401f, INSTRUCTION_PLAIN, .bars_probe = true },  /* msr of an immediate */
	{ 0xfff00000, 0xd5100000, INSTRUCTION_PLAIN, .bars_probe = true },  /* msr */
	{ 0xffffffe0, 0xd53b4220, INSTRUCTION_PLAIN, .bars_probe = true },  /* mrs of daif */
	{ 0x3f800000, 0x08000000, INSTRUCTION_PLAIN, .bars_probe = true },  /* exclusive loads and stores */
	{ 0x3f000000, 0x1c000000, INSTRUCTION_PLAIN, .bars_probe = true },  /* a float from a literal */
	{ 0x7fe0ffe0, 0x2a0003e0, INSTRUCTION_PLAIN },			    /* mov of a register */
	{ 0x1f800000, 0x12800000, INSTRUCTION_PLAIN },			    /* mov of an immediate */
	{ 0x1f000000, 0x10000000, INSTRUCTION_PLAIN },			    /* adr */
	{ 0x2e00001f, 0x2a00001f, INSTRUCTION_PLAIN },			    /* cmp and tst of a register */
	{ 0x3c00001f, 0x3000001f, INSTRUCTION_PLAIN },			    /* likewise of an immediate */
	{ 0x0a400000, 0x08400000, INSTRUCTION_PLAIN },			    /* loads */
	{ 0, 0, INSTRUCTION_PLAIN, .does_work = true },
};

static bool decode(struct span code, uint64_t address, struct instruction *out)
{
	if (code.size < 4)
		return false;

	uint32_t word = load_unsigned(code.data, 4, false);
	const struct encoding *encoding = encodings;

	while ((word & encoding->mask) != encoding->value)
		encoding++;
	*out = (struct instruction){ .address = address,
				     .size = 4,
				     .kind = encoding->kind,
				     .bars_kprobe = encoding->bars_probe,
				     .bars_uprobe = encoding->bars_probe,
				     .work = encoding->does_work ? 1 + (word >> 26) : 0 };
	if (encoding->does_work && encoding->kind == INSTRUCTION_PLAIN)
		out->work = 1 + (word >> 22);
	if (encoding->offset_width) {
		int32_t offset = (int32_t)(word << (32 - encoding->offset_shift - encoding->offset_width)) >>
				 (32 - encoding->offset_width);

		out->destination = address + 4 * (int64_t)offset;
	}
	return true;
}

/*
 * A trap between an exclusive load and its store would make the store fail for ever. The kernel looks back
 * 128 bytes for such a load, by a pattern that ldar and casa have too (test_the_kernel_takes_what_we_print).
 */
static bool ends_in_atomic_sequence(struct span before)
{
	const uint32_t mask = 0x3f400000, exclusive_load = 0x08400000, exclusive_store = 0x08000000;

	for (size_t back = 4; back <= min_u64(before.size, 128); back += 4) {
		uint32_t pattern = load_unsigned(before.data + before.size - back, 4, false) & mask;

		if (pattern == exclusive_load || pattern == exclusive_store)
			return pattern == exclusive_load;
	}
	return false;
}

const struct probe_machine probe_arm64 = {
	.elf_machine = EM_AARCH64,
	.registers = registers,
	.register_count = ARRAY_SIZE(registers),
	.stack_pointer = 31,
	.result_registers = { 0, 1 },
	.kernel_anchor = "_stext",
	.ftrace_lead = 8,
	.relative_relocation = R_AARCH64_RELATIVE,
	.got_relocation = R_AARCH64_GLOB_DAT,
	.tls_offset_relocation = R_AARCH64_TLS_TPREL,
	.decode = decode,
	.ends_in_atomic_sequence = ends_in_atomic_sequence,
	.find_register = find_register,
};
