/*
 * Fetch programs while they are being built: trees, which are simplified as they grow. So `rsp + 8`, a member
 * at 16 and a load become one step, which is what tracefs can say.
 *
 * A constructor gives NULL when out of memory, and when an operand is NULL.
 */
#pragma once

#include "base/arena.h"
#include "probe/fetch.h"

struct term {
	struct fetch_step step;
	const struct term *operands[3];
};

/* One of the codes that push a word. */
const struct term *term_leaf(struct arena *arena, enum fetch_code code, uint64_t operand);
const struct term *term_binary(struct arena *arena, enum fetch_code code, const struct term *a,
			       const struct term *b);
/* The same, with a constant for b. */
const struct term *term_with(struct arena *arena, enum fetch_code code, const struct term *a, uint64_t b);
const struct term *term_select(struct arena *arena, const struct term *condition, const struct term *a,
			       const struct term *b);
const struct term *term_load(struct arena *arena, const struct term *address, unsigned size, bool is_user);
/* @width bits from @shift on, which together are at most 64. */
const struct term *term_bits(struct arena *arena, const struct term *word, unsigned shift, unsigned width,
			     bool is_signed);

/* @word with every register replaced by what it held on entry. */
const struct term *term_at_entry(struct arena *arena, const struct term *word);

/* Whether @word is a register plus a constant. */
bool term_is_register_offset(const struct term *word, uint64_t *number, int64_t *offset);

enum term_outcome {
	TERM_COMPILED,
	TERM_TOO_LONG,
	TERM_NO_MEMORY,
};

enum term_outcome term_compile(struct arena *arena, const struct term *word, struct fetch_program *program);
