/* Keys: hashes that are equal for what counts as the same in two builds. */
#pragma once

#include "model/spelling.h"

/* A key for @value following @key. */
static inline uint64_t key_mix(uint64_t key, uint64_t value)
{
	key = (key ^ key >> 29) * 0xbf58476d1ce4e5b9 + value + 0x9e3779b97f4a7c15;
	key = (key ^ key >> 32) * 0x94d049bb133111eb;
	return key ^ key >> 31;
}

/* Of these very bytes. */
uint64_t key_of_bytes(const char *bytes, size_t size);

/* Start with a zeroed one, and teach its spellings both builds. */
struct name_reader {
	struct spellings spellings;
	struct out text;
	struct map known; /* a long name's address -> its key */
	struct arena arena;
	bool out_of_memory;
};

/*
 * Of a name, which may be qualified or have template arguments, or NULL. It is the key of the model's one
 * spelling, less the numbers and paths in names that compilers and macros make up: those change with every
 * edit, as from `__key.12` to `__key.13`. @name must last as long as @reader.
 */
uint64_t key_of_name(struct name_reader *reader, const char *name);

/* False if memory ran out at any time, which made the keys worthless. */
bool name_reader_finish(struct name_reader *reader);
