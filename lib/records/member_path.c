#include "records/member_path.h"

#include <dwarf.h>
#include <string.h>

#include "base/error.h"

/* Members without names can lead to one type by exponentially many ways. */
#define MOST_MEMBERS_SEARCHED 1000000

struct place place_of(const struct dwarves_type *type, uint64_t bit_offset)
{
	type = type_strip(type);
	return (struct place){ type, NULL, bit_offset, 8 * type->key.size };
}

struct place place_of_member(const struct place *holder, const struct member *member)
{
	/* The fields of a variant count from the start of their enum. */
	uint64_t offset = member_has(member, DWARVES_MEMBER_VARIANT)
				  ? holder->type->fields[member->field].bit_offset
				  : member->info.bit_offset;
	struct place place = place_of(member->info.type, holder->bit_offset + offset);

	place.name = member->info.name;
	if (member_has(member, DWARVES_MEMBER_BITFIELD))
		place.bits = member->info.bit_size;
	return place;
}

struct search {
	const char *name;
	size_t length;
	unsigned steps;
};

/* A member of the holder itself hides those of its bases. */
static struct place find_member(const struct place *holder, struct search *search)
{
	const struct layout *layout = holder->type->layout;

	for (int pass = 0; pass < 2; pass++) {
		for (uint32_t i = 0; layout && i < layout->count && search->steps++ < MOST_MEMBERS_SEARCHED;
		     i++) {
			const struct member *member = &layout->members[i];
			struct place place = place_of_member(holder, member);

			if (member_has(member, DWARVES_MEMBER_OFFSET_UNKNOWN | DWARVES_MEMBER_VIRTUAL))
				continue;
			if (!pass && place.name && strncmp(place.name, search->name, search->length) == 0 &&
			    !place.name[search->length])
				return place;
			if (pass && !place.name && (place = find_member(&place, search)).type)
				return place;
		}
	}
	return (struct place){ 0 };
}

bool place_is_number(const struct place *place)
{
	const struct type_key *key = &place->type->key;

	if (!place->bits || place->bits > 128)
		return false;
	if (key->kind != DWARVES_BASE)
		return key->kind == DWARVES_ENUM || (kind_is_pointer(key->kind) && place->bits <= 64);
	return key->encoding == DW_ATE_boolean || key->encoding == DW_ATE_UTF ||
	       (key->encoding >= DW_ATE_signed && key->encoding <= DW_ATE_unsigned_char);
}

struct dwarves_error *place_find_number(const struct dwarves_type *type, const char *path, struct place *out)
{
	struct place place = place_of(type, 0);
	const struct record whole = { .size = place.type->key.size };

	for (const char *name = path; place.type; name++) {
		size_t length = strcspn(name, ".");

		place = find_member(&place, &(struct search){ name, length });
		name += length;
		if (!*name)
			break;
	}
	if (!place.type)
		return error_new("there is no member '%s'", path);
	if (!place_is_number(&place) || place.bits > 64 || !place_is_in(&place, &whole))
		return error_new("member '%s' is not an integer of at most 64 bits", path);
	*out = place;
	return NULL;
}

struct number place_read(const struct place *place, const struct record *record)
{
	unsigned step = (place->bit_offset | place->bits) % 8 ? 1 : 8;
	bool is_big = place->type->key.machine->big_endian != type_has(place->type, TRAIT_REVERSED);
	struct number number = { 0 };

	/* The most significant piece first. */
	for (uint64_t done = 0; done < place->bits; done += step) {
		uint64_t at = place->bit_offset + (is_big ? done : place->bits - step - done);
		unsigned shift = is_big ? 8 - step - at % 8 : at % 8;

		number.high = number.high << step | number.low >> (64 - step);
		number.low = number.low << step | (record->bytes[at / 8] >> shift & ((1U << step) - 1));
	}
	return number;
}

bool place_holds(const struct place *place, uint64_t bits, uint64_t value)
{
	if (place->bits >= 64 || value == bits)
		return value == bits;

	uint64_t extended = bits | UINT64_MAX << place->bits;

	return bits >> (place->bits - 1) && (value == extended || value == (extended & UINT32_MAX)) &&
	       (type_is_signed(place->type) || place->type->notes & NOTE_FROM_BTF);
}

const struct dwarves_enumerator *place_enumerator(const struct place *place, uint64_t bits,
						  const struct dwarves_type *enum_type)
{
	for (uint32_t i = 0; i < enum_type->key.enumerator_count; i++)
		if (place_holds(place, bits, enum_type->enumerators[i].value))
			return &enum_type->enumerators[i];
	return NULL;
}
