#include "diff/passing.h"

#include <dwarf.h>

#include "layout/layout.h"

enum {
	MOST_BYTES_MIXED = 16, /* x86-64 picks a kind of register for each word of this much */
	MOST_BYTES_FLOAT = 64, /* AArch64 passes this much in registers if all is floating-point */
	MOST_PARTS = 10000,
};

struct survey {
	uint64_t integer_words; /* a bit for each 8 bytes that hold anything but floating point */
	unsigned parts;
	bool has_union;
};

static void survey_type(struct survey *survey, const struct dwarves_type *type, uint64_t offset)
{
	type = type_strip(type);

	const struct type_key *key = &type->key;

	if (!key->size || offset >= MOST_BYTES_FLOAT || ++survey->parts > MOST_PARTS ||
	    type_has(type, TRAIT_VECTOR))
		return;
	survey->has_union |= key->kind == DWARVES_UNION;
	if (type->layout) {
		for (uint32_t i = 0; i < type->layout->count; i++)
			survey_type(survey, type->layout->members[i].info.type,
				    offset + type->layout->members[i].info.bit_offset / 8);
	} else if (key->kind == DWARVES_ARRAY) {
		for (uint64_t i = 0; i < min_u64(key->length, MOST_BYTES_FLOAT); i++)
			survey_type(survey, key->target, offset + i * key->target->key.size);
	} else if (key->encoding != DW_ATE_float && key->encoding != DW_ATE_complex_float) {
		survey->integer_words |= (key->size > 8 ? UINT64_C(3) : 1) << offset / 8;
	}
}

bool passing_differs(const struct dwarves_type *old, const struct dwarves_type *new)
{
	struct survey before = { 0 }, after = { 0 };
	uint64_t size = old->key.size;

	if (!type_strip(old)->layout || size != new->key.size || size > MOST_BYTES_FLOAT)
		return false;
	survey_type(&before, old, 0);
	survey_type(&after, new, 0);
	return (before.has_union || after.has_union) && before.integer_words != after.integer_words &&
	       (size <= MOST_BYTES_MIXED || !before.integer_words || !after.integer_words);
}
