#include "records/walk.h"

#include <dwarf.h>

#include "records/scalars.h"

/* What the walk knows of a part besides what it hands out. */
struct part {
	struct slot slot;
	bool is_last; /* nothing of the whole's type comes after it */
	bool is_base; /* of a class, which has moved its virtual bases */
};

static void visit(struct walk *walk, struct dwarves_value *value, const struct part *part);

static bool goes_on(struct walk *walk)
{
	return !walk->has_stopped && printer_step(walk->printer);
}

static bool is_composite(const struct dwarves_type *type)
{
	return type->layout || type->key.kind == DWARVES_ARRAY;
}

/* Whether the record has at least a part of it that means something. */
static bool is_present(const struct walk *walk, const struct slot *slot)
{
	return slot_is_in(slot, &walk->record) ||
	       (is_composite(slot->type) && slot->bit_offset < 8 * walk->record.size);
}

static bool is_any_missing(const struct walk *walk, uint64_t start, uint64_t length)
{
	for (uint64_t i = 0; walk->missing && i < length; i++)
		if (walk->missing[start + i])
			return true;
	return false;
}

static bool are_all_missing(const struct walk *walk, uint64_t start, uint64_t length)
{
	return walk->missing && length && !memchr(walk->missing + start, 0, length);
}

static bool is_readable(const struct walk *walk, const struct slot *slot)
{
	uint64_t start = slot->bit_offset / 8;

	return slot_is_in(slot, &walk->record) &&
	       !is_any_missing(walk, start, divide_up(slot->bit_offset + slot->bits, 8) - start);
}

/*
 * Store the name of the variant that the discriminant of @holder chooses, or NULL for the one that takes all
 * else. False if the discriminant cannot be read.
 */
static bool choose_variant(const struct walk *walk, const struct slot *holder, const char **variant)
{
	for (uint32_t i = 0; i < holder->type->layout->count; i++) {
		const struct member *member = &holder->type->layout->members[i];
		struct slot slot = slot_of_member(holder, member);

		if (!member_has(member, DWARVES_MEMBER_DISCRIMINANT) || !slot_is_number(&slot))
			continue;
		if (!is_readable(walk, &slot))
			return false;

		const struct dwarves_enumerator *found =
			slot_enumerator(&slot, slot_read(&slot, &walk->record).low, holder->type);

		*variant = found ? found->name : NULL;
		break;
	}
	return true;
}

static bool is_shown(const struct part *holder, const struct member *member, const char *variant)
{
	if (member_has(member, DWARVES_MEMBER_VARIANT))
		return variant ? member->info.name == variant
			       : !type_variant_value(holder->slot.type, member->info.name);
	if (member_has(member, DWARVES_MEMBER_VIRTUAL) && holder->is_base)
		return false;
	return member->info.name || member_has(member, DWARVES_MEMBER_BASE) ||
	       layout_behind(member->info.type);
}

/* Interned, or NULL. */
static const char *part_name(const struct member *member)
{
	if (member->info.name || !member_has(member, DWARVES_MEMBER_BASE))
		return member->info.name;
	return type_strip(member->info.type)->key.name;
}

static bool has_namesake(const struct layout *layout, const struct member *member)
{
	const char *name = part_name(member);

	for (uint32_t i = 0; name && i < layout->count; i++)
		if (&layout->members[i] != member && part_name(&layout->members[i]) == name)
			return true;
	return false;
}

/* As keys of a JSON object, `a::Base`, `b::Base` and a field called Base would otherwise be one. */
static void visit_under_full_name(struct walk *walk, struct dwarves_value *value, const struct part *base)
{
	struct out name = { 0 };

	out_text(&name, base->slot.type->key.scope ? "" : "::");
	out_qualified_name(&name, base->slot.type);
	value->name = out_peek(&name);
	if (name.failure)
		walk->printer->out.failure = name.failure;
	else
		visit(walk, value, base);
	error_free(out_finish(&name));
}

/* @holder is @parent, or an anonymous member of it. */
static void visit_members(struct walk *walk, const struct dwarves_value *parent, const struct part *holder)
{
	const struct dwarves_type *type = holder->slot.type;
	const char *variant = NULL;
	bool knows_variant = !type_has(type, TRAIT_VARIANTS) || choose_variant(walk, &holder->slot, &variant);

	for (uint32_t i = 0; i < type->layout->count && goes_on(walk); i++) {
		const struct member *member = &type->layout->members[i];
		const struct part part = {
			.slot = slot_of_member(&holder->slot, member),
			.is_last = holder->is_last &&
				   (i + 1 == type->layout->count || type->key.kind == DWARVES_UNION),
			.is_base = member_has(member, DWARVES_MEMBER_BASE),
		};

		if (!is_shown(holder, member, variant) ||
		    (!knows_variant && member_has(member, DWARVES_MEMBER_VARIANT)))
			continue;
		if (walk->flags & DWARVES_VALUE_OMIT_CUT && !is_present(walk, &part.slot))
			continue;
		if (member->info.name || part.is_base || member_has(member, DWARVES_MEMBER_OFFSET_UNKNOWN)) {
			struct dwarves_value value = { .parent = parent,
						       .type = member->info.type,
						       .member = &member->info,
						       .name = member->info.name ?: part.slot.type->key.name ?: "" };

			if (part.is_base && !member->info.name && has_namesake(type->layout, member))
				visit_under_full_name(walk, &value, &part);
			else
				visit(walk, &value, &part);
		} else if (part.slot.type->layout) {
			visit_members(walk, parent, &part);
		}
	}
}

static uint64_t element_count(const struct walk *walk, const struct part *array)
{
	const struct type_key *key = &array->slot.type->key;
	uint64_t stride = 8 * key->target->key.size;

	if (!stride)
		return 0;
	if (!key->length && array->is_last && walk->flags & DWARVES_VALUE_OPEN_ENDED)
		return (8 * walk->record.size - array->slot.bit_offset) / stride;
	return key->length;
}

static void visit_elements(struct walk *walk, const struct dwarves_value *parent, const struct part *array)
{
	const struct dwarves_type *type = array->slot.type->key.target;
	struct part element = { .slot = slot_of(type, array->slot.bit_offset) };
	uint64_t count = element_count(walk, array);

	for (uint64_t i = 0; i < count && goes_on(walk); i++, element.slot.bit_offset += 8 * type->key.size) {
		struct dwarves_value value = { .parent = parent, .type = type, .index = i };
		bool is_cut = !is_present(walk, &element.slot);

		if (!is_cut || !(walk->flags & DWARVES_VALUE_OMIT_CUT))
			visit(walk, &value, &element);
		if (is_cut)
			break;
	}
}

static bool is_text(const struct slot *array)
{
	const struct type_key *key = &type_strip(array->type->key.target)->key;

	return key->kind == DWARVES_BASE && key->size == 1 && key->name && strcmp(key->name, "char") == 0 &&
	       array->bit_offset % 8 == 0;
}

/*
 * An array that fills its declared size is shown up to its last byte that is not 0, so that nothing is lost.
 * One that ends with the record is followed by padding or other data, and so ends at its first. False if a
 * byte that would be shown is missing: as a string, the rest would pass for the whole.
 */
static bool read_text(const struct walk *walk, struct dwarves_value *value, const struct part *array)
{
	uint64_t start = array->slot.bit_offset / 8, declared = array->slot.type->key.length;
	uint64_t given = min_u64(element_count(walk, array), walk->record.size - start), length = given;
	bool is_cut = declared > given;

	if (given && (!declared || is_cut || walk->flags & DWARVES_VALUE_TEXT_TO_NUL))
		length = strnlen((const char *)value->bytes, given);
	if (is_any_missing(walk, start, min_u64(length + 1, given)))
		return false;
	if (is_cut && length == given && !(walk->flags & DWARVES_VALUE_OMIT_CUT))
		return false;
	while (length && !value->bytes[length - 1])
		length--;
	value->length = length;
	return true;
}

static enum dwarves_value_kind read_number(const struct walk *walk, struct dwarves_value *value,
					   const struct slot *slot)
{
	const struct type_key *key = &slot->type->key;
	struct number number = slot_read(slot, &walk->record);
	bool is_signed = type_is_signed(slot->type);

	if (key->kind == DWARVES_ENUM && slot->bits <= 64) {
		const struct dwarves_enumerator *found = slot_enumerator(slot, number.low, slot->type);

		value->enumerator = found ? found->name : NULL;
	}
	if (is_signed)
		number = number_extend(number, slot->bits);
	value->low = number.low;
	value->high = number.high;
	if (kind_is_pointer(key->kind))
		return DWARVES_VALUE_POINTER;
	if (key->kind == DWARVES_BASE && key->encoding == DW_ATE_boolean)
		return DWARVES_VALUE_BOOLEAN;
	return is_signed ? DWARVES_VALUE_SIGNED : DWARVES_VALUE_UNSIGNED;
}

static enum dwarves_value_kind read_scalar(const struct walk *walk, struct dwarves_value *value,
					   const struct slot *slot)
{
	const struct type_key *key = &slot->type->key;

	if (!is_readable(walk, slot))
		return DWARVES_VALUE_MISSING;
	if (slot_is_number(slot))
		return read_number(walk, value, slot);
	if (key->kind == DWARVES_BASE && key->encoding == DW_ATE_float &&
	    slot_read_real(slot, &walk->record, &value->real))
		return DWARVES_VALUE_FLOAT;
	if (key->kind == DWARVES_BASE && key->encoding == DW_ATE_complex_float) {
		struct slot real = slot_half(slot, 0), imaginary = slot_half(slot, 1);

		if (slot_read_real(&real, &walk->record, &value->real) &&
		    slot_read_real(&imaginary, &walk->record, &value->imaginary))
			return DWARVES_VALUE_COMPLEX;
	}
	return DWARVES_VALUE_BYTES;
}

static enum dwarves_value_kind read_part(const struct walk *walk, struct dwarves_value *value,
					 const struct part *part)
{
	const struct slot *slot = &part->slot;
	uint64_t start = slot->bit_offset / 8;

	if (member_is_unplaced(value->member) || !is_present(walk, slot))
		return DWARVES_VALUE_MISSING;
	value->bytes = walk->record.bytes + start;
	value->length = min_u64(divide_up(slot->bit_offset % 8 + slot->bits, 8), walk->record.size - start);
	if (!is_composite(slot->type))
		return read_scalar(walk, value, slot);
	if (are_all_missing(walk, start, value->length))
		return DWARVES_VALUE_MISSING;
	if (slot->type->layout)
		return DWARVES_VALUE_AGGREGATE;
	return is_text(slot) && read_text(walk, value, part) ? DWARVES_VALUE_TEXT : DWARVES_VALUE_ARRAY;
}

static void visit(struct walk *walk, struct dwarves_value *value, const struct part *part)
{
	value->depth = value->parent ? value->parent->depth + 1 : 0;
	value->bit_offset = part->slot.bit_offset;
	value->bit_size = part->slot.bits;
	value->kind = read_part(walk, value, part);

	enum dwarves_value_step step = walk->enter(walk->context, value);

	walk->has_stopped = step == DWARVES_VALUE_STOP;
	if (step != DWARVES_VALUE_GO_ON || !value_has_parts(value))
		return;
	if (value->kind == DWARVES_VALUE_AGGREGATE)
		visit_members(walk, value, part);
	else
		visit_elements(walk, value, part);
	if (walk->leave && !walk->has_stopped)
		walk->leave(walk->context, value);
}

void walk_value(struct walk *walk, const struct dwarves_type *type)
{
	visit(walk, &(struct dwarves_value){ .type = type },
	      &(struct part){ .slot = slot_of(type, 0), .is_last = true });
}
