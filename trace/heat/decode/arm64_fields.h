/* The fields of an A64 instruction, as the Arm Architecture Reference Manual numbers its bits. */
#pragma once

#include "base/util.h"
#include "heat/decode/instruction.h"

enum {
	ARM64_LINK_REGISTER = 30,
	ARM64_STACK_POINTER = 31,
};

static inline uint32_t bits(uint32_t word, unsigned high, unsigned low)
{
	return word >> low & ((UINT32_C(2) << (high - low)) - 1);
}

static inline bool bit(uint32_t word, unsigned number)
{
	return word >> number & 1;
}

static inline int64_t signed_bits(uint32_t word, unsigned high, unsigned low)
{
	return (int64_t)extend_sign(word >> low, high - low + 1);
}

/* The register whose number starts at bit @low, where 31 means sp. */
static inline unsigned register_or_sp(uint32_t word, unsigned low)
{
	return bits(word, low + 4, low);
}

/* Likewise where 31 means zero. */
static inline unsigned register_or_zero(uint32_t word, unsigned low)
{
	return register_or_sp(word, low) == 31 ? NO_REGISTER : register_or_sp(word, low);
}
