#include "probe/object.h"

const char optimized_out[] = "is optimized out";
const char in_float_register[] = "is in a floating-point or vector register, which no probe can read";
const char evaluation_failed[] = "could not be worked out";

struct object object_in_word(const struct dwarves_type *type, const struct term *word)
{
	return (struct object){ .type = type,
				.parts = { { .kind = OBJECT_WORD, .bits = 64, .term = word } },
				.part_count = 1,
				.raw_bits = 64 };
}

struct object object_in_memory(const struct dwarves_type *type, const struct term *address, bool is_user)
{
	const struct object_part all = {
		.kind = OBJECT_MEMORY, .bits = UINT64_MAX, .term = address, .is_user = is_user
	};

	return (struct object){ .type = type, .parts = { all }, .part_count = 1, .raw_bits = 64 };
}

/* A load that is aligned within the object cannot reach into another page, unless the object is packed. */
static const struct term *read_memory(struct arena *arena, const struct object_part *part, uint64_t first,
				      unsigned width)
{
	uint64_t byte = first / 8;
	unsigned size = 1;
	bool is_whole_bytes = first % 8 == 0 && width >= 8 && is_power_of_two(width);

	while (!is_whole_bytes && size <= 8 && first % (UINT64_C(8) * size) + width > UINT64_C(8) * size)
		size *= 2;
	if (is_whole_bytes || size > 8)
		for (size = 1; size < 8 && first % 8 + width > UINT64_C(8) * size;)
			size *= 2;
	else
		byte -= byte % size;

	unsigned shift = first - 8 * byte, low_width = min_u64(width, 64 - shift);
	const struct term *load =
		term_load(arena, term_with(arena, FETCH_ADD, part->term, byte), size, part->is_user);
	const struct term *low = term_bits(arena, load, shift, low_width, false);

	if (low_width == width)
		return low;

	const struct term *high = read_memory(arena, part, first + low_width, width - low_width);

	return term_binary(arena, FETCH_OR, low, term_with(arena, FETCH_SHIFT_LEFT, high, low_width));
}

const char *object_read(struct probe_target *target, const struct object *object, uint64_t offset,
			unsigned width, bool is_signed, const struct term **out)
{
	struct arena *arena = &target->arena;
	const struct term *word = term_leaf(arena, FETCH_CONSTANT, 0);
	unsigned done = 0;

	offset += object->bit_offset;
	for (const struct object_part *part = object->parts;
	     done < width && part < object->parts + object->part_count; part++) {
		if (offset >= part->bits) {
			offset -= part->bits;
			continue;
		}

		unsigned taken = min_u64(width - done, part->bits - offset);
		uint64_t first = part->first_bit + offset;

		if (part->kind == OBJECT_MISSING)
			return part->reason;
		if (part->kind == OBJECT_WORD && first + taken > 64)
			return "is larger than the place that the debug information gives it";

		const struct term *bits = part->kind == OBJECT_WORD
						  ? term_bits(arena, part->term, first, taken, false)
						  : read_memory(arena, part, first, taken);

		word = term_binary(arena, FETCH_OR, word, term_with(arena, FETCH_SHIFT_LEFT, bits, done));
		done += taken;
		offset = 0;
	}
	if (done < width)
		return optimized_out;
	*out = is_signed ? term_bits(arena, word, 0, width, true) : word;
	return target_has_memory(target, *out) ? NULL : evaluation_failed;
}

const char *object_address(struct probe_target *target, const struct object *object, const struct term **out,
			   bool *is_user)
{
	const struct object_part *part = object->parts, *end = part + object->part_count;
	uint64_t offset = object->bit_offset, size = object->type ? dwarves_type_size(object->type) : 0;

	for (; part < end && offset >= part->bits; part++)
		offset -= part->bits;
	if (part == end || part->kind == OBJECT_MISSING)
		return part == end ? optimized_out : part->reason;
	if (part->kind != OBJECT_MEMORY || object->field_width || (part->first_bit + offset) % 8 ||
	    size > (part->bits - offset) / 8)
		return "has no address";
	*out = term_with(&target->arena, FETCH_ADD, part->term, (part->first_bit + offset) / 8);
	*is_user = part->is_user;
	return target_has_memory(target, *out) ? NULL : evaluation_failed;
}
