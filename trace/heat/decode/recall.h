/*
 * Decoding x86 takes long, and most instructions of a program have been seen before, but for the distance of
 * a jump or of a global. So they are kept by their other bytes. The length of an instruction is guessed from
 * its first bytes; no instruction begins with another, so if all of its bytes then match, the guess was
 * right.
 */
#pragma once

#include "heat/decode/instruction.h"

struct recall;

/* NULL when out of memory. Give it back with free(). */
struct recall *recall_new(void);

/* Like @set->decode(). @recall serves one set and one thread, and may be NULL. */
void recall_decode(struct recall *recall, const struct instruction_set *set, const uint8_t *bytes,
		   size_t size, uint64_t address, struct instruction *out);
