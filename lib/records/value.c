#include "records/value.h"

#include <dwarf.h>
#include <string.h>

#include "base/cursor.h"
#include "query/by_path.h"

struct slot slot_of(const struct dwarves_type *type, uint64_t bit_offset)
{
	type = type_strip(type);
	return (struct slot){ type, NULL, bit_offset, 8 * type->key.size };
}

struct slot slot_of_member(const struct slot *holder, const struct member *member)
{
	/* The fields of a variant count from the start of their enum. */
	uint64_t offset = member_has(member, DWARVES_MEMBER_VARIANT)
				  ? holder->type->fields[member->field].bit_offset
				  : member->info.bit_offset;
	struct slot slot = slot_of(member->info.type, holder->bit_offset + offset);

	slot.name = member->info.name;
	if (member_has(member, DWARVES_MEMBER_BITFIELD))
		slot.bits = member->info.bit_size;
	return slot;
}

bool slot_is_number(const struct slot *slot)
{
	const struct type_key *key = &slot->type->key;

	if (!slot->bits || slot->bits > 128)
		return false;
	if (key->kind != DWARVES_BASE)
		return key->kind == DWARVES_ENUM || (kind_is_pointer(key->kind) && slot->bits <= 64);
	return key->encoding == DW_ATE_boolean || key->encoding == DW_ATE_UTF ||
	       (key->encoding >= DW_ATE_signed && key->encoding <= DW_ATE_unsigned_char);
}

struct dwarves_error *slot_find_number(const struct dwarves_type *type, const char *path, struct slot *out)
{
	const struct record whole = { .size = type_strip(type)->key.size };
	struct member_position found;
	struct dwarves_error *error = member_by_path(type, path, &found);

	if (error)
		return error;

	struct slot slot = { .type = type_strip(found.type),
			     .name = found.innermost ? found.innermost->info.name : NULL,
			     .bit_offset = found.bit_offset,
			     .bits = found.bit_size };

	if (!slot_is_number(&slot) || slot.bits > 64 || !slot_is_in(&slot, &whole))
		return error_new("member '%s' is not an integer of at most 64 bits", path);
	*out = slot;
	return NULL;
}

struct number slot_read(const struct slot *slot, const struct record *record)
{
	unsigned step = (slot->bit_offset | slot->bits) % 8 ? 1 : 8;
	bool is_big = slot->type->key.machine->big_endian != type_has(slot->type, TRAIT_REVERSED);
	struct number number = { 0 };

	if (step == 8 && slot->bits <= 64)
		return (struct number){ .low = load_unsigned(record->bytes + slot->bit_offset / 8,
							     slot->bits / 8, is_big) };
	/* The most significant piece first. */
	for (uint64_t done = 0; done < slot->bits; done += step) {
		uint64_t at = slot->bit_offset + (is_big ? done : slot->bits - step - done);
		unsigned shift = is_big ? 8 - step - at % 8 : at % 8;

		number.high = number.high << step | number.low >> (64 - step);
		number.low = number.low << step | (record->bytes[at / 8] >> shift & ((1U << step) - 1));
	}
	return number;
}

struct number number_extend(struct number number, uint64_t bits)
{
	bool is_negative = (bits > 64 ? number.high : number.low) >> (bits - 1) % 64 & 1;

	if (is_negative && bits < 64)
		number.low |= UINT64_MAX << bits;
	if (is_negative && bits < 128)
		number.high |= UINT64_MAX << (bits > 64 ? bits - 64 : 0);
	return number;
}

bool slot_holds(const struct slot *slot, uint64_t bits, uint64_t value)
{
	if (slot->bits >= 64 || value == bits)
		return value == bits;

	uint64_t extended = bits | UINT64_MAX << slot->bits;

	return bits >> (slot->bits - 1) && (value == extended || value == (extended & UINT32_MAX)) &&
	       (type_is_signed(slot->type) || slot->type->notes & NOTE_FROM_BTF);
}

const struct dwarves_enumerator *slot_enumerator(const struct slot *slot, uint64_t bits,
						 const struct dwarves_type *enum_type)
{
	for (uint32_t i = 0; i < enum_type->key.enumerator_count; i++)
		if (slot_holds(slot, bits, enum_type->enumerators[i].value))
			return &enum_type->enumerators[i];
	return NULL;
}
