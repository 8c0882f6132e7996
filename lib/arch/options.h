/* Departures from a machine's usual ABI, as an ELF file or a unit's DW_AT_producer records them. */
#pragma once

#include "base/util.h"

/* Bits, so that the options of all units that define a type can be added up. */
enum abi_option {
	/* -fpack-struct=N. The bit for N is N itself. */
	ABI_PACK_MASK = 1 | 2 | 4 | 8 | 16,
	ABI_MS_BITFIELDS = 1 << 5,
	ABI_ALIGN_DOUBLE = 1 << 6,
	/* On a machine with two rules for vectors. With neither, it is not known which holds. */
	ABI_NARROW_VECTORS = 1 << 7,
	ABI_NATURAL_VECTORS = 1 << 8,
	/* clang's limit for _Atomic is half, or twice, the usual one. */
	ABI_NARROW_ATOMICS = 1 << 9,
	ABI_WIDE_ATOMICS = 1 << 10,
	/* The widest float that is passed in a register of its own. With none of these, it is not known. */
	ABI_SOFT_FLOAT = 1 << 11,
	ABI_SINGLE_FLOAT = 1 << 12,
	ABI_DOUBLE_FLOAT = 1 << 13,
	ABI_OTHER_CONVENTION = 1 << 14, /* arch->other_convention is the default */
	ABI_SMALL_RESULTS = 1 << 15,	/* small structs are returned in registers */
	ABI_NARROW_BIT_INTS = 1 << 16,	/* no _BitInt is aligned to more than 8 */
	ABI_OTHER_ALIGNMENTS = 1 << 17, /* a flag changes alignments in a way that we do not follow */
	ABI_RESULTS_IN_MEMORY =
		1 << 18, /* every struct is returned there, where small ones are usually not */
};

struct compiler {
	const char *producer;		     /* such as "GNU C17 12.2.0 -march=z13 -g" */
	unsigned gcc_version, clang_version; /* the major one, or 0 */
};

/* What follows the last flag that starts with @prefix, up to the end of the producer; NULL without one. */
const char *compiler_flag_value(const struct compiler *compiler, const char *prefix);

/* Whether the flag @on was given, and @off was not given after it. */
bool compiler_has_flag(const struct compiler *compiler, const char *on, const char *off);

struct arch;

/* enum abi_option */
unsigned compiler_abi_options(const struct compiler *compiler, const struct arch *arch);

/* The N of -fpack-struct=N, or 0. */
static inline unsigned abi_options_pack(unsigned options)
{
	return lowest_bit(options & ABI_PACK_MASK);
}
