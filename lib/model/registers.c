#include "model/registers.h"

#include <dwarf.h>
#include <elf.h>
#include <string.h>

/* Older C libraries do not name it. */
#define MACHINE_LOONGARCH 258

/* Registers from number `first` on: either a name for each, or `count` that share a prefix. */
static const struct bank {
	uint16_t machine, first, count, first_suffix;
	const char *names;
} banks[] = {
	{ EM_X86_64, 0, .names = "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip" },
	{ EM_X86_64, 17, 16, 0, "xmm" },
	{ EM_X86_64, 33, 8, 0, "st" },
	{ EM_X86_64, 41, 8, 0, "mm" },
	{ EM_X86_64, 67, 16, 16, "xmm" },
	{ EM_X86_64, 118, 8, 0, "k" },
	{ EM_386, 0, .names = "eax ecx edx ebx esp ebp esi edi eip" },
	{ EM_386, 11, 8, 0, "st" },
	{ EM_386, 21, 8, 0, "xmm" },
	{ EM_AARCH64, 0, 31, 0, "x" },
	{ EM_AARCH64, 31, .names = "sp" },
	{ EM_AARCH64, 64, 32, 0, "v" },
	{ EM_ARM, 0, 13, 0, "r" },
	{ EM_ARM, 13, .names = "sp lr pc" },
	{ EM_ARM, 64, 32, 0, "s" },
	{ EM_ARM, 256, 32, 0, "d" },
	{ EM_RISCV, 0, .names = "zero ra sp gp tp t0 t1 t2 s0 s1" },
	{ EM_RISCV, 10, 8, 0, "a" },
	{ EM_RISCV, 18, 10, 2, "s" },
	{ EM_RISCV, 28, 4, 3, "t" },
	{ EM_RISCV, 32, 32, 0, "f" },
	{ EM_PPC, 0, 32, 0, "r" },
	{ EM_PPC, 32, 32, 0, "f" },
	{ EM_PPC64, 0, 32, 0, "r" },
	{ EM_PPC64, 32, 32, 0, "f" },
	{ EM_S390, 0, 16, 0, "r" },
	{ EM_S390, 16, .names = "f0 f2 f4 f6 f1 f3 f5 f7 f8 f10 f12 f14 f9 f11 f13 f15" },
	{ EM_MIPS, 0, 32, 0, "r" },
	{ EM_MIPS, 32, 32, 0, "f" },
	{ MACHINE_LOONGARCH, 0, 32, 0, "r" },
	{ MACHINE_LOONGARCH, 32, 32, 0, "f" },
	{ EM_BPF, 0, 11, 0, "r" },
};

static bool name_in_bank(const struct bank *bank, unsigned index, char name[LONGEST_REGISTER_NAME])
{
	const char *word = bank->names;

	if (bank->count)
		return index < bank->count && snprintf(name, LONGEST_REGISTER_NAME, "%s%u", word,
						       (uint8_t)(bank->first_suffix + index)) > 0;
	for (; index && word; index--)
		word = strchr(word, ' ') ? strchr(word, ' ') + 1 : NULL;
	return word && snprintf(name, LONGEST_REGISTER_NAME, "%.*s", (int)strcspn(word, " "), word) > 0;
}

bool register_name(const struct machine *machine, unsigned number, char name[LONGEST_REGISTER_NAME])
{
	for (const struct bank *bank = banks; bank < banks + ARRAY_SIZE(banks); bank++)
		if (bank->machine == machine->elf_machine && number >= bank->first &&
		    name_in_bank(bank, number - bank->first, name))
			return true;
	return false;
}

enum convention_flag {
	FLOATS_APART = 1 << 0,	 /* a float or double takes no integer register */
	PAIRS = 1 << 1,		 /* up to two words of integers go in registers */
	LARGE_ON_STACK = 1 << 2, /* more than that goes on the stack, and not by reference */
	RESULT_APART = 1 << 3,	 /* the address for a large result has a register of its own */
};

static const struct convention {
	uint16_t machine;
	uint8_t flags, count, registers[8];
} conventions[] = {
	{ EM_X86_64, FLOATS_APART | PAIRS | LARGE_ON_STACK, 6, { 5, 4, 1, 2, 8, 9 } },
	{ EM_AARCH64, FLOATS_APART | PAIRS | RESULT_APART, 8, { 0, 1, 2, 3, 4, 5, 6, 7 } },
	{ EM_RISCV, PAIRS, 8, { 10, 11, 12, 13, 14, 15, 16, 17 } },
	{ MACHINE_LOONGARCH, PAIRS, 8, { 4, 5, 6, 7, 8, 9, 10, 11 } },
	{ EM_S390, FLOATS_APART, 5, { 2, 3, 4, 5, 6 } },
	{ EM_PPC64, 0, 8, { 3, 4, 5, 6, 7, 8, 9, 10 } },
	{ EM_PPC, 0, 8, { 3, 4, 5, 6, 7, 8, 9, 10 } },
	{ EM_ARM, 0, 4, { 0, 1, 2, 3 } },
	{ EM_MIPS, 0, 4, { 4, 5, 6, 7 } },
	{ EM_BPF, 0, 5, { 1, 2, 3, 4, 5 } },
};

static bool is_float(const struct dwarves_type *type)
{
	return type->key.kind == DWARVES_BASE &&
	       (type->key.encoding == DW_ATE_float || type->key.encoding == DW_ATE_complex_float ||
		type->key.encoding == DW_ATE_decimal_float);
}

/*
 * Whether @type is surely made of integers and pointers alone, none out of its alignment. A C++ class is
 * never sure, since its constructors may send it through memory.
 */
static bool holds_only_integers(const struct dwarves_type *type, unsigned *steps_left)
{
	for (; kind_wraps_target(type->key.kind); type = type->key.target)
		if (type_has(type, TRAIT_VECTOR))
			return false;
	if (!*steps_left || type_has(type, TRAIT_SIZE_UNKNOWN | TRAIT_FOREIGN))
		return false;
	--*steps_left;
	if (!kind_is_aggregate(type->key.kind))
		return !is_float(type) && type->key.kind != DWARVES_OTHER;
	for (uint32_t i = 0; i < type->key.field_count; i++) {
		const struct field *field = &type->fields[i];
		const struct dwarves_type *element = type_element(field->type);

		if (!holds_only_integers(field->type, steps_left) ||
		    (!field->bit_size && !kind_is_aggregate(element->key.kind) &&
		     field->bit_offset % (8 * max_u64(element->key.size, 1))))
			return false;
	}
	return true;
}

/* How many words of integers @type is; UINT64_MAX if it is something else. */
static uint64_t integer_words(const struct argument_walk *walk, const struct dwarves_type *type)
{
	unsigned steps_left = 256;
	uint64_t words = divide_up(type->key.size, type->key.machine->pointer_size);
	bool is_aggregate = kind_is_aggregate(type_strip(type)->key.kind);

	if ((is_aggregate && walk->is_cxx) || !holds_only_integers(type, &steps_left))
		return UINT64_MAX;
	return (walk->convention->flags & PAIRS) || (words == 1 && !is_aggregate) ? words : UINT64_MAX;
}

struct argument_walk arguments_start(const struct dwarves_type *result, bool is_cxx)
{
	struct argument_walk walk = { .is_cxx = is_cxx };

	for (size_t i = 0; i < ARRAY_SIZE(conventions); i++)
		if (conventions[i].machine == result->key.machine->elf_machine)
			walk.convention = &conventions[i];
	if (!walk.convention || (walk.convention->flags & RESULT_APART) ||
	    (!kind_is_aggregate(type_strip(result)->key.kind) && result->key.size <= 8))
		return walk;

	uint64_t words = integer_words(&walk, result);

	walk.used = words > 2;
	walk.convention = words == UINT64_MAX ? NULL : walk.convention;
	return walk;
}

int arguments_next(struct argument_walk *walk, const struct dwarves_type *parameter)
{
	const struct convention *convention = walk->convention;

	if (!convention || (is_float(type_strip(parameter)) && parameter->key.size <= 8 &&
			    (convention->flags & FLOATS_APART)))
		return -1;

	uint64_t words = integer_words(walk, parameter);
	unsigned first = walk->used;

	if (!words || (words > 2 && words != UINT64_MAX && (convention->flags & LARGE_ON_STACK)))
		return -1;
	/* ABIs differ on a pair that does not fit, and on where an integer of two words starts. */
	if (words == UINT64_MAX || first + (words == 2) >= convention->count ||
	    (words == 2 && first % 2 && !kind_is_aggregate(type_strip(parameter)->key.kind))) {
		walk->convention = NULL;
		return -1;
	}
	walk->used += words == 2 ? 2 : 1;
	return convention->registers[first];
}
