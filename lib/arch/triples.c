#include "arch/triples.h"

#include <elf.h>

#include "base/util.h"

/* By the width of pointers, and then little-endian before big-endian. */
static const struct {
	unsigned elf_machine;
	const char *narrow[2], *wide[2];
} triples[] = {
	{ .elf_machine = EM_X86_64, .narrow = { "x86_64-linux-gnux32" }, .wide = { "x86_64-linux-gnu" } },
	{ .elf_machine = EM_386, .narrow = { "i686-linux-gnu" } },
	{ .elf_machine = EM_AARCH64, .wide = { "aarch64-linux-gnu", "aarch64_be-linux-gnu" } },
	{ .elf_machine = EM_ARM, .narrow = { "armv7-linux-gnueabihf", "armebv7-linux-gnueabi" } },
	{ .elf_machine = EM_RISCV, .narrow = { "riscv32-unknown-elf" }, .wide = { "riscv64-linux-gnu" } },
	{ .elf_machine = EM_PPC, .narrow = { "powerpcle-linux-gnu", "powerpc-linux-gnu" } },
	{ .elf_machine = EM_PPC64, .wide = { "powerpc64le-linux-gnu", "powerpc64-linux-gnu" } },
	{ .elf_machine = EM_S390, .wide = { NULL, "s390x-linux-gnu" } },
	{ .elf_machine = EM_MIPS,
	  .narrow = { "mipsel-linux-gnu", "mips-linux-gnu" },
	  .wide = { "mips64el-linux-gnuabi64", "mips64-linux-gnuabi64" } },
	{ .elf_machine = EM_SPARCV9, .wide = { NULL, "sparc64-linux-gnu" } },
	{ .elf_machine = EM_BPF, .wide = { "bpfel", "bpfeb" } },
	{ .elf_machine = EM_AVR, .narrow = { "avr" } },
	{ .elf_machine = EM_MSP430, .narrow = { "msp430" } },
	{ .elf_machine = EM_XTENSA, .narrow = { "xtensa" } },
};

const char *arch_triple(unsigned elf_machine, unsigned pointer_size, bool big_endian)
{
	for (size_t i = 0; i < ARRAY_SIZE(triples); i++)
		if (triples[i].elf_machine == elf_machine)
			return (pointer_size == 8 ? triples[i].wide : triples[i].narrow)[big_endian];
	return NULL;
}
