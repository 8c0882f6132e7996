/* Keys: hashes that are equal for what counts as the same in two builds. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A key for @value following @key. */
static inline uint64_t key_mix(uint64_t key, uint64_t value)
{
	key = (key ^ key >> 29) * 0xbf58476d1ce4e5b9 + value + 0x9e3779b97f4a7c15;
	key = (key ^ key >> 32) * 0x94d049bb133111eb;
	return key ^ key >> 31;
}

/* Of these very bytes. */
uint64_t key_of_bytes(const char *bytes, size_t size);

/*
 * Of a name, which may be qualified or have template arguments, or NULL. Spacing, a compiler's way to spell
 * base types and to place `const`, and the numbers and paths in names that compilers and macros make up are
 * left out.
 */
uint64_t key_of_name(const char *name);
