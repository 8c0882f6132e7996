/* A change as a JSON object. docs/codiff.md is the schema. */
#include "base/json_out.h"
#include "print/diff.h"

static const char *const side_keys[SIDES] = { "old", "new" };

static const char *status(bool in_old, bool in_new)
{
	return !in_old ? "added" : !in_new ? "removed" : "changed";
}

static void json_aspects(struct out *out, unsigned aspects)
{
	json_key(out, "aspects");
	out_text(out, aspects ? "[\"" : "[");
	out_aspects(out, aspects, "\",\"");
	out_text(out, aspects ? "\"]" : "]");
}

static void json_reference(struct out *out, const struct change *change)
{
	json_open_named(out, change->info.name);
	json_string(out, "kind", change->keyword);
	out_char(out, '}');
}

static void json_member(struct printer *printer, const struct part *part)
{
	const struct dwarves_member *member = &part->member->info;
	struct out *out = &printer->out;
	bool is_placed = !(member->flags & DWARVES_MEMBER_OFFSET_UNKNOWN);

	json_number_or_null(out, "offset", part->holder_offset / 8 + member_unit_offset(part->member),
			    is_placed);
	json_number_or_null(out, "size", member->type->key.size, !type_has(member->type, TRAIT_SIZE_UNKNOWN));
	json_number_or_null(out, "bit_offset", part_bit_offset(part), is_placed);
	json_number(out, "bit_size", member->bit_size);
	json_number(out, "alignment", member->alignment);
}

static void json_part(struct printer *printer, const struct part *part)
{
	struct out *out = &printer->out;

	if (!part_exists(part)) {
		out_text(out, "null");
		return;
	}
	out_text(out, part->enumerator ? "{\"value\":" : "{\"type\":");
	if (part->enumerator)
		out_enumerator_value(out, part->enumerator);
	else
		print_declaration_json(printer,
				       &(struct declaration){ .type = part->member ? part->member->info.type
										   : part->method->type });
	if (part->member)
		json_member(printer, part);
	else if (part->method)
		json_number_or_null(out, "slot", part->method->vtable_slot,
				    part->method->flags & ITEM_HAS_SLOT);
	out_char(out, '}');
}

static void json_detail(struct printer *printer, const struct detail *detail)
{
	bool in_old = part_exists(&detail->parts[OLD]), in_new = part_exists(&detail->parts[NEW]);
	const struct part *part = &detail->parts[in_new];
	struct out *out = &printer->out;

	json_open_named(out, detail->name);
	json_string(out, "kind", part->member ? "member" : part->method ? "virtual_method" : "enumerator");
	json_string(out, "status", status(in_old, in_new));
	json_aspects(out, in_old && in_new ? detail->aspects : 0);
	for (enum side side = OLD; side < SIDES; side++) {
		json_key(out, side_keys[side]);
		json_part(printer, &detail->parts[side]);
	}
	if (detail->cause) {
		json_key(out, "cause");
		json_reference(out, detail->cause);
	}
	out_char(out, '}');
}

static void json_side(struct printer *printer, const struct change *change, enum side side)
{
	const struct dwarves_type *type = change_type(change, side);
	bool is_data = type && change->info.part != DWARVES_DIFF_FUNCTIONS;
	struct measure measures[MEASURE_COUNT];
	struct declaration declaration;
	struct out *out = &printer->out;

	json_key(out, side_keys[side]);
	if (change->info.flags & (side == OLD ? DWARVES_CHANGE_ADDED : DWARVES_CHANGE_REMOVED)) {
		out_text(out, "null");
		return;
	}
	out_text(out, "{\"size\":");
	if (is_data && type_has(type, TRAIT_SIZE_UNKNOWN))
		out_text(out, "null");
	else
		out_decimal(out, side == OLD ? change->info.old_size : change->info.new_size, 0);
	if (is_data)
		json_number(out, "alignment", type->alignment);
	if (change_declaration(change, side, &declaration)) {
		json_key(out, "type");
		print_declaration_json(printer, &declaration);
	}
	if (change->linkages[side])
		json_string(out, "linkage", change->linkages[side]);
	if (change_measures(printer, change, measures))
		for (size_t i = 0; i < MEASURE_COUNT; i++)
			json_number(out, measures[i].name, measures[i].values[side]);
	out_char(out, '}');
}

static void json_break(struct out *out, const struct change *change)
{
	const struct abi_step *steps[MOST_STEPS_SHOWN];
	size_t count = change_abi_steps(change, steps);

	out_text(out, "{\"symbol\":");
	out_json_string(out, change->abi_path->symbol);
	json_string(out, "reason", change->abi_reason);
	out_text(out, ",\"path\":[");
	for (size_t i = 0; i < count; i++) {
		out_text(out, i ? "," : "");
		json_open_named(out, steps[i]->name);
		json_string(out, "kind", type_kind_word(steps[i]->types[OLD]));
		json_string(out, "via", steps[i]->via);
		out_char(out, '}');
	}
	out_text(out, "]}");
}

void diff_json(struct printer *printer, const struct change *change)
{
	struct out *out = &printer->out;
	unsigned flags = change->info.flags;

	json_open_named(out, change->info.name);
	json_string(out, "kind", change->keyword);
	json_string(out, "unit", *change->info.unit ? change->info.unit : NULL);
	json_string(out, "status",
		    status(!(flags & DWARVES_CHANGE_ADDED), !(flags & DWARVES_CHANGE_REMOVED)));
	json_aspects(out, change->aspects);
	json_side(printer, change, OLD);
	json_side(printer, change, NEW);
	json_boolean(out, "effect", flags & DWARVES_CHANGE_EFFECT);
	out_text(out, ",\"causes\":[");
	for (unsigned i = 0; i < change->cause_count; i++) {
		out_text(out, i ? "," : "");
		json_reference(out, change->causes[i]);
	}
	out_text(out, "],\"members\":[");
	for (const struct detail *detail = change->details; detail; detail = detail->next) {
		json_detail(printer, detail);
		out_text(out, detail->next ? "," : "");
	}
	out_text(out, "],\"abi_break\":");
	if (change->abi_path)
		json_break(out, change);
	else
		out_text(out, "null");
	out_char(out, '}');
}
