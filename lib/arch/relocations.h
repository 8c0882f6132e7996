/* The relocations that compilers put in debug sections. Numbers that <elf.h> lacks are from each psABI. */
#pragma once

#include "base/util.h"

enum relocation_action {
	RELOCATION_IGNORE,
	RELOCATION_SET,
	RELOCATION_ADD,
	RELOCATION_SUBTRACT,
};

enum {
	RELOCATION_ULEB128 = 0xff
};

struct relocation_type {
	uint16_t number;
	uint8_t action; /* enum relocation_action: what to do with symbol + addend - bias */
	uint8_t bits;	/* of the field: 6, 8, 16, 24, 32, 64 or RELOCATION_ULEB128 */
	uint16_t bias;	/* some ABIs point the thread's vector this far into each TLS block */
};

struct arch;

/* NULL if we do not know it. Number 0 does nothing on any machine. */
const struct relocation_type *arch_relocation_type(const struct arch *arch, uint32_t number);
