/* Where a value lies in a record, and reading it in the byte order of its type's machine. */
#pragma once

#include "layout/layout.h"

struct record {
	const unsigned char *bytes;
	uint64_t size; /* may be more or less than that of its type */
};

struct place {
	const struct dwarves_type *type; /* without typedefs and qualifiers; NULL for no place */
	const char *name;		 /* of the member */
	uint64_t bit_offset;
	uint64_t bits;
};

struct number {
	uint64_t low, high;
};

/* Of an object of @type that starts at @bit_offset. */
struct place place_of(const struct dwarves_type *type, uint64_t bit_offset);

struct place place_of_member(const struct place *holder, const struct member *member);

/* The integer or enum of at most 64 bits that a @path such as "header.size" leads to in @type. */
struct dwarves_error *place_find_number(const struct dwarves_type *type, const char *path, struct place *out);

/* Whether it is an integer, enum or pointer that place_read() can take. */
bool place_is_number(const struct place *place);

static inline bool place_is_in(const struct place *place, const struct record *record)
{
	return place->bit_offset <= 8 * record->size && place->bits <= 8 * record->size - place->bit_offset;
}

/* The bits of a place in @record, of which there are at most 128. They are not sign-extended. */
struct number place_read(const struct place *place, const struct record *record);

/* Whether @bits, read from @place, mean @value. Older BTF has no signs, and 32 bits for a constant. */
bool place_holds(const struct place *place, uint64_t bits, uint64_t value);

/* The constant of @enum_type that @bits, read from @place, stand for; or NULL. */
const struct dwarves_enumerator *place_enumerator(const struct place *place, uint64_t bits,
						  const struct dwarves_type *enum_type);
