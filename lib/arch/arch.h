/*
 * What we know of each machine: how it aligns data, what its registers are called, how it passes
 * parameters, and which relocations its debug sections hold. Each machine has one file here, which fills in a
 * struct arch, and is listed in machines.h and arch.c. No other code asks which machine it has.
 */
#pragma once

#include "arch/options.h"
#include "arch/passing.h"
#include "arch/relocations.h"
#include "base/cursor.h"

enum {
	ALIGNMENT_UNLIMITED = 1 << 28,
	LONGEST_REGISTER_NAME = 8,
};

/* A scalar or a vector is aligned to its size, up to a limit. */
struct alignment_rules {
	uint32_t scalar_limit; /* 0 if we do not know this machine's rules */
	uint32_t vector_limit;
	/* These three are 0 where they are the scalar limit. */
	uint32_t bit_int_limit;	  /* for _BitInt(N) */
	uint32_t extension_limit; /* for types that are younger than the ABI: __float128, decimals, _Atomic */
	uint32_t narrow_vector_limit; /* in place of vector_limit, with ABI_NARROW_VECTORS */
	/* Up to this size, clang pads an _Atomic to a power of two and aligns it so. By arch_width(). */
	uint8_t clang_atomic_limit[2];
	bool unnamed_bitfields_align;	 /* `int :3` aligns its struct, as a named one does */
	bool gcc_limits_atomic_wrappers; /* a struct of one _Atomic long long is aligned as a plain long long
					  */
	bool gcc_bitfields_straddle;	 /* gcc starts a bit-field at the next bit, wherever that ends it */
	bool old_clang_aligns_short;	 /* before version 21, clang aligns short and nothing else */
};

/* Registers from DWARF number `first` on: `count` that share a prefix, or a list of names. */
struct register_bank {
	uint16_t first, count, first_suffix;
	const char *names; /* the prefix, or names separated by spaces; NULL ends a table */
};

enum long_double_format {
	LONG_DOUBLE_IEEE,
	LONG_DOUBLE_X87,
	LONG_DOUBLE_AMBIGUOUS, /* there are several, and debug information does not tell them apart */
};

/* What an ELF file says of its ABI, beyond its machine. */
struct abi_marks {
	uint32_t elf_flags;
	struct span attributes; /* the section arch->attributes_section; may be empty */
	bool big_endian;
};

struct arch {
	const char *name; /* NULL for a machine that we do not know */
	uint16_t elf_machine;
	uint8_t pointer_size; /* only where compilers write addresses that are wider than pointers */

	struct alignment_rules alignment;
	uint8_t malloc_alignment_32; /* glibc's with 32-bit pointers, or 0 if not known; with 64, it is 16 */

	/* The machine that has the other width of pointer, which may be this one; 0 if there is none. */
	uint16_t sibling[2];
	uint8_t long_double_size[2]; /* on each sibling */
	enum long_double_format long_double_format;

	const struct register_bank *registers;
	const struct convention *convention;
	const struct convention *other_convention; /* with ABI_OTHER_CONVENTION, or by an attribute */

	const struct relocation_type *relocations; /* ends with number 0 */
	bool has_three_relocation_types;	   /* in each entry of a 64-bit file */
	bool marks_code_in_bit_0;		   /* of a function's symbol, which is then not its address */

	bool may_have_function_descriptors; /* a function's symbol then points into .opd, and not at code */

	const char *pt_regs_member; /* one that only this machine's struct pt_regs has in Linux */

	/* These may be NULL. Both give enum abi_option. */
	const char *attributes_section;
	unsigned (*options_of_file)(const struct abi_marks *marks);
	unsigned (*options_of_compiler)(const struct compiler *compiler);
	/* Files whose answers differ cannot call each other. @options come from options_of_file(). */
	const char *(*abi_name)(uint32_t elf_flags, unsigned options);
};

/* Never NULL: a machine that we do not know has no name and no rules. */
const struct arch *arch_of(unsigned elf_machine);

/* Every machine that we know, and NULL past the last. */
const struct arch *arch_at(size_t index);

/* The index into what depends on the width of pointers. */
static inline unsigned arch_width(unsigned pointer_size)
{
	return pointer_size == 8;
}

static inline bool arch_has_alignment_rules(const struct arch *arch)
{
	return arch->alignment.scalar_limit;
}

/* See alignment_rules.clang_atomic_limit. */
uint64_t arch_clang_atomic_limit(const struct arch *arch, unsigned pointer_size, unsigned options);

/* False if the machine or the register is not known. */
bool arch_register_name(const struct arch *arch, unsigned number, char name[LONGEST_REGISTER_NAME]);

/* The variant of the ABI, such as "hard-float" or "lp64d"; "" if the machine has one, or the file is silent.
 */
const char *arch_abi_name(const struct arch *arch, uint32_t elf_flags, unsigned options);
