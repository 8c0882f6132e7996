#include "perf/registers.h"

#include <elf.h>
#include <sys/utsname.h>

#include "base/util.h"
#include "perf/format.h"

#ifndef EM_LOONGARCH
#define EM_LOONGARCH 258
#endif

enum {
	NONE = MOST_REGISTERS
};

/* The kernel's order is in each machine's <asm/perf_regs.h>. */
struct register_layout {
	unsigned machine;
	unsigned count;		/* of the bits that may have a DWARF number */
	const uint8_t *numbers; /* for each of those; NULL if it is the bit's own */
	unsigned pc_bit, stack_pointer;
	uint64_t sample_mask;
};

/* ax bx cx dx si di bp sp ip flags cs ss ds es fs gs r8...r15 */
static const uint8_t x86_64_numbers[] = { 0,	3,    2,    1,	  4, 5, 6,  7,	16, 49, NONE, NONE,
					  NONE, NONE, NONE, NONE, 8, 9, 10, 11, 12, 13, 14,   15 };
static const uint8_t i386_numbers[] = { 0, 3, 1, 2, 6, 7, 5, 4, 8, 9 };

static const struct register_layout layouts[] = {
	{ EM_X86_64, ARRAY_SIZE(x86_64_numbers), x86_64_numbers, 8, 7, 0xff03ff },
	{ EM_386, ARRAY_SIZE(i386_numbers), i386_numbers, 8, 4, 0x3ff },
	{ EM_AARCH64, 32, NULL, 32, 31, 0x1ffffffff },
	{ EM_ARM, 16, NULL, 15, 13, 0xffff },
	{ EM_S390, 16, NULL, 33, 15, 0x20000ffff },
	{ EM_PPC64, 32, NULL, 32, 1, 0x1ffffffff },
	{ EM_PPC, 32, NULL, 32, 1, 0x1ffffffff },
	/* The pc has the place of the register that is always zero. */
	{ EM_RISCV, 32, NULL, 0, 2, 0xffffffff },
	{ EM_LOONGARCH, 32, NULL, 0, 3, 0xffffffff },
};

static const struct register_layout *layout_of(unsigned machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (layouts[i].machine == machine)
			return &layouts[i];
	return NULL;
}

static bool is_always_zero(const struct register_layout *layout, unsigned bit)
{
	return bit == 0 && layout->pc_bit == 0;
}

unsigned register_dump_machine(const struct register_dump *dump, unsigned machine)
{
	if (machine == EM_X86_64 && dump->is_32_bit)
		return EM_386;
	return machine == EM_AARCH64 && dump->is_32_bit ? EM_ARM : machine;
}

bool register_dump_read(const struct register_dump *dump, unsigned machine, bool is_big_endian,
			unsigned number, uint64_t *value)
{
	const struct register_layout *layout = layout_of(register_dump_machine(dump, machine));

	if (!layout || number >= NONE)
		return false;

	const uint8_t *listed = layout->numbers ? memchr(layout->numbers, (int)number, layout->count) : NULL;
	unsigned bit = listed ? listed - layout->numbers : number;

	if ((layout->numbers && !listed) || bit >= layout->count || !(dump->mask >> bit & 1))
		return false;

	size_t index = count_bits(dump->mask & ((UINT64_C(1) << bit) - 1));

	*value = is_always_zero(layout, bit) ? 0 : load_unsigned(dump->words + 8 * index, 8, is_big_endian);
	return true;
}

bool registers_decode(const struct register_dump *dump, unsigned machine, bool is_big_endian,
		      struct registers *out)
{
	machine = register_dump_machine(dump, machine);

	const struct register_layout *layout = layout_of(machine);
	const uint8_t *word = dump->words;

	out->known = out->pc = 0;
	out->machine = machine;
	if (!layout || !dump->mask)
		return false;
	for (uint64_t left = dump->mask; left; left &= left - 1, word += 8) {
		unsigned bit = __builtin_ctzll(left), number = NONE;
		uint64_t value = load_unsigned(word, 8, is_big_endian);

		if (bit == layout->pc_bit)
			out->pc = value;
		if (bit < layout->count)
			number = layout->numbers ? layout->numbers[bit] : bit;
		if (number != NONE) {
			out->values[number] = is_always_zero(layout, bit) ? 0 : value;
			out->known |= (uint64_t)1 << number;
		}
	}
	return true;
}

uint64_t registers_sample_mask(unsigned machine)
{
	const struct register_layout *layout = layout_of(machine);

	return layout ? layout->sample_mask : 0;
}

unsigned registers_stack_pointer(unsigned machine)
{
	const struct register_layout *layout = layout_of(machine);

	return layout ? layout->stack_pointer : NONE;
}

unsigned machine_of_name(const char *name)
{
	/* The first that the name starts with. */
	static const struct {
		const char *prefix;
		unsigned machine;
	} names[] = {
		{ "x86_64", EM_X86_64 }, { "i386", EM_386 },
		{ "i486", EM_386 },	 { "i586", EM_386 },
		{ "i686", EM_386 },	 { "aarch64", EM_AARCH64 },
		{ "arm64", EM_AARCH64 }, { "arm", EM_ARM },
		{ "s390", EM_S390 },	 { "ppc64", EM_PPC64 },
		{ "ppc", EM_PPC },	 { "riscv", EM_RISCV },
		{ "mips", EM_MIPS },	 { "loongarch", EM_LOONGARCH },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strncmp(name, names[i].prefix, strlen(names[i].prefix)) == 0)
			return names[i].machine;
	return EM_NONE;
}

unsigned host_machine(void)
{
	struct utsname system;

	return uname(&system) == 0 ? machine_of_name(system.machine) : EM_NONE;
}
