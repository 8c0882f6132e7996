#include "records/initializer.h"

#include "records/scalars.h"

struct value {
	struct slot slot;
	unsigned level;
	bool is_last; /* nothing of the record's type comes after it */
	bool is_base; /* of a class, which has moved its virtual bases */
};

static void print_value(const struct initializer *initializer, struct value value);

static bool is_composite(const struct dwarves_type *type)
{
	return type->layout || type->key.kind == DWARVES_ARRAY;
}

/* Whether the record has at least a part of it that means something. */
static bool is_present(const struct initializer *initializer, const struct slot *slot)
{
	return slot_is_in(slot, &initializer->record) ||
	       (is_composite(slot->type) && slot->bit_offset < 8 * initializer->record.size);
}

/* The name of the variant that the discriminant of @holder chooses; NULL for the one that takes all else. */
static const char *chosen_variant(const struct initializer *initializer, const struct slot *holder)
{
	for (uint32_t i = 0; i < holder->type->layout->count; i++) {
		const struct member *member = &holder->type->layout->members[i];
		struct slot slot = slot_of_member(holder, member);

		if (member_has(member, DWARVES_MEMBER_DISCRIMINANT) && slot_is_number(&slot) &&
		    slot_is_in(&slot, &initializer->record)) {
			const struct dwarves_enumerator *found = slot_enumerator(
				&slot, slot_read(&slot, &initializer->record).low, holder->type);

			return found ? found->name : NULL;
		}
	}
	return NULL;
}

static bool is_shown(const struct value *holder, const struct member *member, const char *variant)
{
	if (member_has(member, DWARVES_MEMBER_VARIANT))
		return variant ? member->info.name == variant
			       : !type_variant_value(holder->slot.type, member->info.name);
	if (member_has(member, DWARVES_MEMBER_VIRTUAL) && holder->is_base)
		return false;
	return member->info.name || member_has(member, DWARVES_MEMBER_BASE) ||
	       layout_behind(member->info.type);
}

static void print_member(const struct initializer *initializer, const struct member *member,
			 struct value value)
{
	struct out *out = &initializer->printer->out;
	bool is_known = !member_has(member, DWARVES_MEMBER_OFFSET_UNKNOWN | DWARVES_MEMBER_SIZE_UNKNOWN);

	out_repeat(out, '\t', value.level);
	out_text(out, is_known ? "." : "/* ");
	out_name(out, member->info.name ?: value.slot.type->key.name ?: "");
	out_text(out, is_known ? " = " : ": its place or size is not known */\n");
	if (is_known) {
		print_value(initializer, value);
		out_text(out, ",\n");
	}
}

static void print_members(const struct initializer *initializer, struct value holder)
{
	const struct dwarves_type *type = holder.slot.type;
	const char *variant =
		type_has(type, TRAIT_VARIANTS) ? chosen_variant(initializer, &holder.slot) : NULL;

	for (uint32_t i = 0; i < type->layout->count && printer_step(initializer->printer); i++) {
		const struct member *member = &type->layout->members[i];
		const struct value value = {
			slot_of_member(&holder.slot, member),
			holder.level,
			holder.is_last && (i + 1 == type->layout->count || type->key.kind == DWARVES_UNION),
			member_has(member, DWARVES_MEMBER_BASE),
		};

		if (!is_shown(&holder, member, variant) || !is_present(initializer, &value.slot))
			continue;
		if (member->info.name || value.is_base || member_has(member, DWARVES_MEMBER_OFFSET_UNKNOWN))
			print_member(initializer, member, value);
		else if (value.slot.type->layout)
			print_members(initializer, value);
	}
}

/*
 * An array that fills its declared size is shown up to its last byte that is not 0, so that nothing is lost.
 * One that ends with the record is followed by padding or other data, and so ends at its first.
 */
static void print_string(struct out *out, const unsigned char *bytes, uint64_t length, bool is_whole)
{
	if (!is_whole)
		length = strnlen((const char *)bytes, length);
	while (length && !bytes[length - 1])
		length--;
	out_string_literal(out, bytes, length);
}

static bool is_text(const struct slot *element)
{
	const struct type_key *key = &element->type->key;

	return key->kind == DWARVES_BASE && key->size == 1 && key->name && strcmp(key->name, "char") == 0 &&
	       element->bit_offset % 8 == 0;
}

static void print_array(const struct initializer *initializer, struct value array)
{
	const struct type_key *key = &array.slot.type->key;
	struct value element = { slot_of(key->target, array.slot.bit_offset), array.level + 1 };
	uint64_t stride = 8 * key->target->key.size, length = stride ? key->length : 0;
	uint64_t room = 8 * initializer->record.size - array.slot.bit_offset;
	struct out *out = &initializer->printer->out;
	bool takes_lines = type_element(key->target)->layout, is_first = true;

	if (stride && !length && array.is_last && initializer->is_open_ended)
		length = room / stride;
	if (is_text(&element.slot)) {
		print_string(out, initializer->record.bytes + array.slot.bit_offset / 8,
			     min_u64(length, room / 8), key->length && key->length <= room / 8);
		return;
	}
	out_char(out, '{');
	for (; length-- && is_present(initializer, &element.slot) && printer_step(initializer->printer);
	     element.slot.bit_offset += stride, is_first = false) {
		out_text(out, takes_lines ? "\n" : is_first ? " " : ", ");
		out_repeat(out, '\t', takes_lines ? element.level : 0);
		print_value(initializer, element);
		out_text(out, takes_lines ? "," : "");
	}
	takes_lines &= !is_first;
	out_char(out, takes_lines ? '\n' : ' ');
	out_repeat(out, '\t', takes_lines ? array.level : 0);
	out_char(out, '}');
}

static const char *constant_name(const struct initializer *initializer, const struct slot *slot)
{
	const struct slot *kind = initializer->kind;

	if (initializer->kind_name && slot->name == kind->name && slot->bit_offset == kind->bit_offset &&
	    slot->bits == kind->bits)
		return initializer->kind_name;
	if (slot->type->key.kind != DWARVES_ENUM || !slot_is_number(slot) || slot->bits > 64)
		return NULL;

	const struct dwarves_enumerator *found =
		slot_enumerator(slot, slot_read(slot, &initializer->record).low, slot->type);

	return found ? found->name : NULL;
}

static void print_value(const struct initializer *initializer, struct value value)
{
	struct out *out = &initializer->printer->out;
	const char *name = is_composite(value.slot.type) ? NULL : constant_name(initializer, &value.slot);

	if (name) {
		out_name(out, name);
	} else if (value.slot.type->layout) {
		out_text(out, "{\n");
		value.level++;
		print_members(initializer, value);
		out_repeat(out, '\t', value.level - 1);
		out_char(out, '}');
	} else if (value.slot.type->key.kind == DWARVES_ARRAY) {
		print_array(initializer, value);
	} else {
		out_scalar(out, &value.slot, &initializer->record,
			   printer_wants(initializer->printer, DWARVES_PRINT_HEX));
	}
}

void initializer_print(const struct initializer *initializer, const struct dwarves_type *type)
{
	print_value(initializer, (struct value){ slot_of(type, 0), .is_last = true });
	out_text(&initializer->printer->out, ",\n");
}
