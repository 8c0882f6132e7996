/*
 * How to get a value at one site: what the location evaluator makes of DWARF, types and the ABI.
 *
 * A fetch program runs on a stack of 64-bit words, has no jumps, and leaves one word. For `n->next->delta`,
 * a signed field of 5 bits, with `n` in DWARF register 5:
 *
 *	REGISTER 5;  LOAD 8 bytes at +104;  LOAD 1 byte at +4;  SIGNED_BITS 5 from bit 3
 *
 * Only little-endian machines with 64-bit words are probed: x86-64 and arm64.
 */
#pragma once

#include "dwarves.h"

enum {
	FETCH_MOST_STEPS = 64, /* in one program */
	FETCH_DEEPEST_STACK = 8,
	FETCH_MOST_PIECES = 32, /* in one value */
};

enum fetch_code {
	/* These push a word. Registers have DWARF's numbers, and are among those of struct pt_regs. */
	FETCH_CONSTANT, /* `operand` */
	FETCH_REGISTER,
	FETCH_ENTRY_REGISTER, /* what it held at probe_site.entry, in this call */
	FETCH_ADDRESS,	      /* where the link address `operand` of the probed file lies at run time */
	FETCH_THREAD_POINTER, /* the base of fs, or tpidr_el0 */

	/* These replace the top word. */
	FETCH_LOAD,	   /* by the `size` bytes (1, 2, 4 or 8) at it plus `operand`, extended with zeros */
	FETCH_BITS,	   /* by its `size` bits (1 to 64) from bit `operand` on, extended with zeros */
	FETCH_SIGNED_BITS, /* likewise, extended with their sign */

	/* These pop b and then a, and push `a OP b`. Comparisons give 0 or 1. */
	FETCH_ADD,
	FETCH_SUBTRACT,
	FETCH_MULTIPLY,
	FETCH_DIVIDE, /* signed. Division by zero counts as a fault, in all three. */
	FETCH_DIVIDE_UNSIGNED,
	FETCH_MODULO, /* unsigned */
	FETCH_AND,
	FETCH_OR,
	FETCH_XOR,
	FETCH_SHIFT_LEFT, /* by b modulo 64, in all three */
	FETCH_SHIFT_RIGHT,
	FETCH_SHIFT_RIGHT_SIGNED,
	FETCH_EQUAL,
	FETCH_LESS, /* signed */

	FETCH_SELECT, /* pops c, b and a, and pushes `a ? b : c` */
};

struct fetch_step {
	enum fetch_code code;
	uint8_t size;
	bool is_user; /* of FETCH_LOAD in the kernel: the address is one of the current process */
	uint64_t operand;
};

struct fetch_program {
	const struct fetch_step *steps;
	size_t count;
};

enum fetch_piece_kind {
	FETCH_PIECE_WORD,    /* the low `size` bytes (at most 8) of the program's result */
	FETCH_PIECE_MEMORY,  /* the `size` bytes at the address that it gives */
	FETCH_PIECE_STRING,  /* the text at that address, up to a NUL, or to `size` bytes unless that is 0 */
	FETCH_PIECE_MISSING, /* optimized out; there is no program */
};

struct fetch_piece {
	enum fetch_piece_kind kind;
	bool is_user;	       /* as in struct fetch_step */
	uint64_t offset, size; /* in the value, in bytes */
	struct fetch_program program;
};

/* How the user wants a value shown. */
enum fetch_format {
	FETCH_AS_TYPE, /* by its `type` */
	FETCH_AS_UNSIGNED,
	FETCH_AS_SIGNED,
	FETCH_AS_HEX,
	FETCH_AS_STRING,
	FETCH_AS_SYMBOL, /* an address of the kernel, by name */
};

/*
 * The pieces are in order, and cover the `size` bytes. A number, pointer, enum or bit-field of up to 8 bytes
 * is always one FETCH_PIECE_WORD, whose low `size` bytes are an ordinary object of `type`. A string is one
 * FETCH_PIECE_STRING.
 */
struct fetch_value {
	const char
		*refusal; /* why this site cannot give it, such as "is optimized out"; then no more is set */
	const struct dwarves_type *type; /* a definition. NULL only if `format` is not FETCH_AS_TYPE. */
	enum fetch_format format;
	uint64_t size;
	uint64_t
		count; /* with a format such as x8[6], how many numbers share the `size` bytes; otherwise 0 */
	const struct fetch_piece *pieces;
	size_t piece_count;
	const char *verbatim; /* only for tracefs, in place of pieces: "$comm" */
};

/* Whether any step of @value has @code. */
static inline bool fetch_value_uses(const struct fetch_value *value, enum fetch_code code)
{
	for (size_t i = 0; i < value->piece_count; i++)
		for (size_t j = 0; j < value->pieces[i].program.count; j++)
			if (value->pieces[i].program.steps[j].code == code)
				return true;
	return false;
}
