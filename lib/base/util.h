/* Small arithmetic and array helpers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))

/* -1, 0 or 1, for qsort(). */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

static inline bool is_power_of_two(uint64_t value)
{
	return value && !(value & (value - 1));
}

/* The largest power of two that divides @value, or 0 for 0. */
static inline uint64_t lowest_bit(uint64_t value)
{
	return value & -value;
}

/* @step is a power of two. */
static inline uint64_t round_up(uint64_t value, uint64_t step)
{
	return (value + step - 1) & -step;
}

static inline uint64_t divide_up(uint64_t value, uint64_t divisor)
{
	return value / divisor + (value % divisor != 0);
}

/* The low @bits bits of @number, from 1 to 64, as a two's complement number of 64 bits. */
static inline uint64_t extend_sign(uint64_t number, unsigned bits)
{
	uint64_t sign = UINT64_C(1) << (bits - 1) % 64;

	return ((number & (2 * sign - 1)) ^ sign) - sign;
}
