/* Where a value lies in a record, and reading it in the byte order of its type's machine. */
#pragma once

#include "layout/layout.h"

struct record {
	const unsigned char *bytes;
	uint64_t size; /* may be more or less than that of its type */
};

/* Where one value lies in a record. */
struct slot {
	const struct dwarves_type *type; /* without typedefs and qualifiers; NULL for no slot */
	const char *name;		 /* of the member */
	uint64_t bit_offset;
	uint64_t bits;
};

struct number {
	uint64_t low, high;
};

/* Of an object of @type that starts at @bit_offset. */
struct slot slot_of(const struct dwarves_type *type, uint64_t bit_offset);

struct slot slot_of_member(const struct slot *holder, const struct member *member);

/* The integer or enum of at most 64 bits that a @path such as "header.size" leads to in @type. */
struct dwarves_error *slot_find_number(const struct dwarves_type *type, const char *path, struct slot *out);

/* Whether it is an integer, enum or pointer that slot_read() can take. */
bool slot_is_number(const struct slot *slot);

static inline bool slot_is_in(const struct slot *slot, const struct record *record)
{
	return slot->bit_offset <= 8 * record->size && slot->bits <= 8 * record->size - slot->bit_offset;
}

/* The bits of a slot in @record, of which there are at most 128. They are not sign-extended. */
struct number slot_read(const struct slot *slot, const struct record *record);

/* A @number of 1 to 128 @bits, extended with its sign. */
struct number number_extend(struct number number, uint64_t bits);

/* Of a complex number: 0 for its real part, and 1 for its imaginary one. */
static inline struct slot slot_half(const struct slot *slot, unsigned which)
{
	return (struct slot){ .type = slot->type,
			      .bit_offset = slot->bit_offset + which * (slot->bits / 2),
			      .bits = slot->bits / 2 };
}

/* Whether @bits, read from @slot, mean @value. Older BTF has no signs, and 32 bits for a constant. */
bool slot_holds(const struct slot *slot, uint64_t bits, uint64_t value);

/* The constant of @enum_type that @bits, read from @slot, stand for; or NULL. */
const struct dwarves_enumerator *slot_enumerator(const struct slot *slot, uint64_t bits,
						 const struct dwarves_type *enum_type);
