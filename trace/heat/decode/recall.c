#include "heat/decode/recall.h"

#include <stdlib.h>

#include "base/cursor.h"

enum {
	LONGEST_KEPT = 8, /* in bytes */
	KEPT_BITS = 13,
	FORM_BITS = 14,
	LONGEST_HEAD = 3, /* that a form is guessed from */
};

/* A length of 0 is none. */
struct form {
	uint8_t length, distance_offset, distance_size;
};

struct kept {
	uint64_t bytes; /* without the distance */
	uint64_t reach; /* the address plus the distance */
	struct instruction instruction;
};

struct recall {
	struct form by_byte[UINT8_MAX + 1], by_head[1 << FORM_BITS];
	struct kept kept[1 << KEPT_BITS];
};

struct recall *recall_new(void)
{
	return calloc(1, sizeof(struct recall));
}

/* @count is at least 1. */
static uint64_t low_bytes(uint64_t word, unsigned count)
{
	return word & UINT64_MAX >> (64 - 8 * count);
}

static size_t slot_of(uint64_t key, unsigned bits)
{
	return key * 0x9e3779b97f4a7c15 >> (64 - bits);
}

static struct form *form_by_head(struct recall *recall, uint64_t word, unsigned head_size)
{
	if (head_size == 1)
		return &recall->by_byte[(uint8_t)word];
	return &recall->by_head[slot_of(low_bytes(word, head_size) << 8 | head_size, FORM_BITS)];
}

static unsigned head_size_of(struct form form)
{
	return min_u64(form.distance_size ? form.distance_offset : form.length, LONGEST_HEAD);
}

static struct form form_of(const struct instruction *instruction)
{
	return (struct form){ .length = instruction->length,
			      .distance_offset = instruction->distance_offset,
			      .distance_size = instruction->distance_size };
}

/* The bytes of an instruction of @form without its distance, and the distance. */
static uint64_t split(uint64_t word, struct form form, uint64_t *distance)
{
	uint64_t field =
		form.distance_size ? low_bytes(word >> 8 * form.distance_offset, form.distance_size) : 0;

	*distance = form.distance_size ? extend_sign(field, 8 * form.distance_size) : 0;
	return low_bytes(word, form.length) ^ field << 8 * form.distance_offset;
}

static bool recall_as(struct recall *recall, uint64_t word, struct form form, uint64_t address,
		      struct instruction *out)
{
	uint64_t distance, bytes = split(word, form, &distance);
	const struct kept *kept = &recall->kept[slot_of(bytes, KEPT_BITS)];
	const struct form kept_form = form_of(&kept->instruction);
	uint64_t moved = address + distance - kept->reach;

	if (kept->bytes != bytes || memcmp(&kept_form, &form, sizeof(form)) != 0)
		return false;
	*out = kept->instruction;
	out->address = address;
	if (!form.distance_size)
		return true;
	if (out->memory.base == IMAGE_BASE)
		out->memory.displacement = (int64_t)((uint64_t)out->memory.displacement + moved);
	else if (out->effect_count && out->effects->base == IMAGE_BASE)
		out->effects->constant = (int64_t)((uint64_t)out->effects->constant + moved);
	else if (out->flow != FLOW_NEXT && out->flow != FLOW_STOP)
		out->target += moved;
	return true;
}

static void keep(struct recall *recall, uint64_t word, const struct instruction *instruction)
{
	struct form form = form_of(instruction);
	uint64_t distance, bytes = split(word, form, &distance);

	*form_by_head(recall, word, head_size_of(form)) = form;
	recall->kept[slot_of(bytes, KEPT_BITS)] = (struct kept){ .bytes = bytes,
								 .reach = instruction->address + distance,
								 .instruction = *instruction };
}

void recall_decode(struct recall *recall, const struct instruction_set *set, const uint8_t *bytes,
		   size_t size, uint64_t address, struct instruction *out)
{
	if (!recall || set->fixed_length || size < LONGEST_KEPT) {
		set->decode(bytes, size, address, out);
		return;
	}

	uint64_t word = load_unsigned(bytes, LONGEST_KEPT, false);

	for (unsigned head_size = 1; head_size <= LONGEST_HEAD; head_size++) {
		struct form form = *form_by_head(recall, word, head_size);

		if (head_size_of(form) == head_size && recall_as(recall, word, form, address, out))
			return;
	}
	set->decode(bytes, size, address, out);
	if (out->length <= LONGEST_KEPT && !(out->traits & TRAIT_INVALID))
		keep(recall, word, out);
}
