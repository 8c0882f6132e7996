/* The relocations that compilers put in debug sections, by machine. */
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
	uint16_t machine;
	uint16_t number;
	uint8_t action; /* enum relocation_action: what to do with symbol + addend - bias */
	uint8_t bits;	/* of the field: 6, 8, 16, 32, 64 or RELOCATION_ULEB128 */
	uint16_t bias;	/* some ABIs point the thread's vector this far into each TLS block */
};

/* NULL if we do not know it. */
const struct relocation_type *relocation_type_find(uint16_t machine, uint32_t number);
