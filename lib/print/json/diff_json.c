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
	json_open_array(out, "aspects");
	for (; aspects; aspects &= aspects - 1)
		json_string(out, NULL, aspect_name(lowest_bit(aspects)));
	json_close_array(out);
}

static void json_reference(struct out *out, const struct change *change)
{
	json_open_named(out, change->info.name);
	json_string(out, "kind", change->keyword);
	json_close_object(out);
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

static void json_part(struct printer *printer, const char *key, const struct part *part)
{
	struct out *out = &printer->out;

	if (!part_exists(part)) {
		json_null(out, key);
		return;
	}
	json_open_object(out, key);
	json_key(out, part->enumerator ? "value" : "type");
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
	json_close_object(out);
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
	for (enum side side = OLD; side < SIDES; side++)
		json_part(printer, side_keys[side], &detail->parts[side]);
	if (detail->cause) {
		json_key(out, "cause");
		json_reference(out, detail->cause);
	}
	json_close_object(out);
}

static void json_side(struct printer *printer, const struct change *change, enum side side)
{
	const struct dwarves_type *type = change_type(change, side);
	bool is_data = type && change->info.part != DWARVES_DIFF_FUNCTIONS;
	struct measure measures[MEASURE_COUNT];
	struct declaration declaration;
	struct out *out = &printer->out;

	if (change->info.flags & (side == OLD ? DWARVES_CHANGE_ADDED : DWARVES_CHANGE_REMOVED)) {
		json_null(out, side_keys[side]);
		return;
	}
	json_open_object(out, side_keys[side]);
	json_number_or_null(out, "size", side == OLD ? change->info.old_size : change->info.new_size,
			    !(is_data && type_has(type, TRAIT_SIZE_UNKNOWN)));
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
	json_close_object(out);
}

static void json_path(struct out *out, const struct change *change)
{
	const struct abi_step *steps[MOST_STEPS_SHOWN];
	size_t count = change_abi_steps(change, steps);

	json_open_array(out, "path");
	for (size_t i = 0; i < count; i++) {
		json_open_named(out, steps[i]->name);
		json_string(out, "kind", type_kind_word(steps[i]->types[OLD]));
		json_string(out, "via", steps[i]->via);
		json_close_object(out);
	}
	json_close_array(out);
}

static void json_waiver(struct out *out, const char *key, const struct dwarves_waiver *waiver)
{
	json_open_object(out, key);
	json_string(out, "file", waiver->file);
	json_number(out, "line", waiver->line);
	json_string(out, "kind", waiver->kind);
	json_string(out, "pattern", waiver->pattern);
	json_string(out, "reason", waiver->reason);
	json_close_object(out);
}

/* The members that a finding has both in its change and in the list of findings. */
static void json_finding(struct out *out, const struct dwarves_abi_finding *finding)
{
	const struct change *change = (const struct change *)finding->change;

	json_string(out, "symbol", finding->symbol);
	if (change && finding->symbol && change->readable_symbol != finding->symbol)
		json_string(out, "demangled", change->readable_symbol);
	json_string(out, "reason", finding->reason);
	if (change)
		json_path(out, change);
	if (finding->waiver)
		json_waiver(out, "waiver", finding->waiver);
}

static void json_verdict(struct out *out, const struct change *change)
{
	bool breaks = change->info.flags & DWARVES_CHANGE_BREAKS_ABI;
	const char *other_key = change->abi.waiver ? "abi_waived" : "abi_same_bytes";

	if (!breaks)
		json_null(out, "abi_break");
	if (!change->abi.verdict)
		return;
	json_open_object(out, breaks ? "abi_break" : other_key);
	json_finding(out, &change->abi);
	json_close_object(out);
}

static void json_listed_finding(struct out *out, const struct dwarves_abi_finding *finding)
{
	static const char *const verdicts[] = { [DWARVES_ABI_BREAKS] = "breaks",
						[DWARVES_ABI_SAME_BYTES] = "same_bytes",
						[DWARVES_ABI_UNCHECKED] = "unchecked",
						[DWARVES_ABI_LEFT_OUT] = "left_out" };
	static const char *const causes[] = { [DWARVES_ABI_CLASS_DECLARED] = "class_declared",
					      [DWARVES_ABI_INDIRECT] = "indirect",
					      [DWARVES_ABI_NO_DEBUG_INFO] = "no_debug_info",
					      [DWARVES_ABI_NO_TYPES] = "no_types",
					      [DWARVES_ABI_MAYBE_INLINE] = "maybe_inline",
					      [DWARVES_ABI_PASSING_UNKNOWN] = "passing_unknown",
					      [DWARVES_ABI_CALLERS_OWN] = "callers_own",
					      [DWARVES_ABI_NEVER_USED] = "never_used" };

	json_new_line(out);
	json_open_named(out, finding->name);
	json_string(out, "kind", finding->kind);
	json_string(out, "verdict", verdicts[finding->verdict]);
	json_string(out, "cause", causes[finding->cause]);
	json_finding(out, finding);
	json_close_object(out);
}

void abi_json(struct out *out, const struct dwarves_diff *diff)
{
	if (!diff->has_abi) {
		json_null(out, NULL);
		return;
	}
	json_open_object(out, NULL);
	json_open_object(out, "symbols");
	json_number(out, "exported", diff->symbols.exported);
	json_number(out, "checked", diff->symbols.checked);
	json_number(out, "unchecked", diff->symbols.unchecked);
	json_number(out, "left_out", diff->symbols.left_out);
	json_close_object(out);
	json_open_array(out, "findings");
	for (size_t i = 0; i < diff->findings.count; i++)
		json_listed_finding(out, diff->findings.items[i]);
	json_close_array(out);
	json_open_array(out, "unused_waivers");
	for (size_t i = 0; i < diff->unused_waivers.count; i++)
		json_waiver(out, NULL, diff->unused_waivers.items[i]);
	json_close_array(out);
	json_close_object(out);
}

void diff_json(struct printer *printer, const struct change *change)
{
	struct out *out = &printer->out;
	unsigned flags = change->info.flags;

	json_open_named(out, change->info.name);
	if (change->label)
		json_string(out, "demangled", change->label);
	json_string(out, "kind", change->keyword);
	json_string(out, "unit", *change->info.unit ? change->info.unit : NULL);
	json_string(out, "status",
		    status(!(flags & DWARVES_CHANGE_ADDED), !(flags & DWARVES_CHANGE_REMOVED)));
	json_aspects(out, change->aspects);
	json_side(printer, change, OLD);
	json_side(printer, change, NEW);
	json_boolean(out, "effect", flags & DWARVES_CHANGE_EFFECT);
	json_open_array(out, "causes");
	for (unsigned i = 0; i < change->cause_count; i++)
		json_reference(out, change->causes[i]);
	json_close_array(out);
	json_open_array(out, "members");
	for (const struct detail *detail = change->details; detail; detail = detail->next)
		json_detail(printer, detail);
	json_close_array(out);
	json_verdict(out, change);
	json_close_object(out);
}
