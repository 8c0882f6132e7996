#include "print/json/json.h"

#include <errno.h>

#include "layout/holes.h"
#include "layout/member_facts.h"
#include "print/declarator.h"

void json_position(struct printer *printer, const struct dwarves_position *position)
{
	struct out *out = &printer->out;

	if (!position || !printer_wants(printer, DWARVES_PRINT_POSITION))
		return;
	json_open_object(out, "position");
	json_string(out, "unit", position->unit);
	json_string(out, "file", position->file);
	json_number_or_null(out, "line", position->line, position->line);
	json_number(out, "entry_offset", position->entry_offset);
	json_close_object(out);
}

void json_open_type(struct out *out, const struct dwarves_type *type)
{
	struct out name = { 0 };

	out_qualified_name(&name, type);
	json_open_named(out, type->key.name ? out_peek(&name) : NULL);
	out->failure = out->failure ?: name.failure;
	error_free(out_finish(&name));
}

static void json_spelling(struct printer *printer, const char *key, const struct dwarves_type *type,
			  const char *name)
{
	json_key(&printer->out, key);
	print_declaration_json(printer, &(struct declaration){ .type = type, .name = name });
}

static void json_variant(struct out *out, const struct dwarves_type *holder, const struct member *member)
{
	const struct dwarves_enumerator *value = type_variant_value(holder, member->info.name);

	json_key(out, "discriminant");
	if (value)
		out_enumerator_value(out, value);
	else
		out_text(out, "null");
	json_number(out, "unused_bytes", holes_unused_in_variant(holder, member));
}

static void json_members(struct printer *printer, const struct dwarves_type *type, uint64_t bit_offset,
			 bool is_base);

static void json_inner(struct printer *printer, const struct dwarves_type *holder,
		       const struct member *member, uint64_t base)
{
	const struct declaration declaration = { .type = member->info.type,
						 .holder = holder,
						 .expand = true };
	struct specifier specifier = declaration_specifier(printer, &declaration);
	bool is_here = specifier.by_value && !member_has(member, DWARVES_MEMBER_OFFSET_UNKNOWN) &&
		       !printer_wants(printer, DWARVES_PRINT_RELATIVE_OFFSETS);

	if (variant_payload(holder, member)) {
		json_variant(&printer->out, holder, member);
		json_members(printer, member->info.type, base, false);
	} else if (specifier.has_body && specifier.type->layout) {
		json_members(printer, specifier.type, is_here ? base + member->info.bit_offset : 0,
			     member_has(member, DWARVES_MEMBER_BASE));
	}
}

static void json_member(struct printer *printer, const struct dwarves_type *holder,
			const struct member *member, uint64_t base)
{
	const struct dwarves_member *info = &member->info;
	bool is_bitfield = member_has(member, DWARVES_MEMBER_BITFIELD);
	bool has_offset = !member_has(member, DWARVES_MEMBER_OFFSET_UNKNOWN);
	bool has_size = !member_has(member, DWARVES_MEMBER_SIZE_UNKNOWN);
	struct out *out = &printer->out;

	json_open_named(out, info->name);
	json_spelling(printer, "type", info->type, NULL);
	json_string(out, "role", member_role(member));
	json_number_or_null(out, "offset", base / 8 + member_byte_offset(member), has_offset);
	json_number_or_null(out, "size", member_byte_size(member), has_size);
	json_number_or_null(out, "bit_offset", base + info->bit_offset, has_offset);
	json_number(out, "bit_size", info->bit_size);
	json_boolean(out, "bitfield", is_bitfield);
	json_number_or_null(out, "alignment", info->alignment, has_size);
	json_number(out, "hole_bytes", info->hole_bytes);
	json_number(out, "hole_bits", info->hole_bits);
	json_number(out, "shared_bits", info->shared_bits);
	json_inner(printer, holder, member, base);
	json_close_object(out);
}

static void json_members(struct printer *printer, const struct dwarves_type *type, uint64_t bit_offset,
			 bool is_base)
{
	const struct layout *layout = type->layout;

	json_open_array(&printer->out, "members");
	printer->depth++;
	for (uint32_t i = 0; i < (is_base ? layout->data_end : layout->count) && printer_step(printer); i++)
		json_member(printer, type, &layout->members[i], bit_offset);
	printer->depth--;
	json_close_array(&printer->out);
}

static void json_summary(struct out *out, const struct dwarves_summary *summary)
{
	json_open_object(out, "summary");
	json_number(out, "members", summary->members);
	json_number(out, "member_bytes", summary->member_bytes);
	json_number(out, "bitfield_bits", summary->bitfield_bits);
	json_number(out, "holes", summary->holes);
	json_number(out, "hole_bytes", summary->hole_bytes);
	json_number(out, "bit_holes", summary->bit_holes);
	json_number(out, "hole_bits", summary->hole_bits);
	json_number(out, "padding", summary->padding);
	json_number(out, "bit_padding", summary->bit_padding);
	json_number(out, "unknown_bytes", summary->unknown_bytes);
	json_close_object(out);
}

static void json_items(struct printer *printer, const char *key, const struct class_item *item,
		       unsigned wanted)
{
	struct out *out = &printer->out;
	bool any = false;

	for (; item && printer_step(printer); item = item->next) {
		if ((item->flags & ITEM_STATIC_DATA) != wanted)
			continue;
		if (!any)
			json_open_array(out, key);
		any = true;
		json_open_named(out, item->name);
		json_spelling(printer, "declaration", item->type, item->name);
		if (!wanted)
			json_boolean(out, "virtual", item->flags & ITEM_VIRTUAL);
		json_close_object(out);
	}
	if (any)
		json_close_array(out);
}

static void json_aggregate(struct printer *printer, const struct dwarves_type *type)
{
	struct out *out = &printer->out;

	if (!map_put(&printer->expanded, (uintptr_t)type, type))
		out->failure = ENOMEM;
	json_number(out, "cachelines", printer_cachelines(printer, type->key.size));
	json_boolean(out, "packed", type->layout->verdict == VERDICT_PACKED);
	json_members(printer, type, 0, false);
	json_summary(out, &type->layout->summary);
	json_items(printer, "static_members", type->listing ? type->listing->items : NULL, ITEM_STATIC_DATA);
	json_items(printer, "methods", type->listing ? type->listing->items : NULL, 0);
}

static void json_enumerators(struct out *out, const struct dwarves_type *type)
{
	json_open_array(out, "enumerators");
	for (uint32_t i = 0; i < type->key.enumerator_count; i++) {
		json_open_named(out, type->enumerators[i].name);
		json_key(out, "value");
		out_enumerator_value(out, &type->enumerators[i]);
		json_close_object(out);
	}
	json_close_array(out);
}

static const char *kind_name(const struct dwarves_type *type)
{
	static const char *const names[DWARVES_OTHER + 1] = {
		[DWARVES_BASE] = "base",   [DWARVES_TYPEDEF] = "typedef", [DWARVES_STRUCT] = "struct",
		[DWARVES_CLASS] = "class", [DWARVES_UNION] = "union",	  [DWARVES_ENUM] = "enum",
	};

	return type_has(type, TRAIT_VARIANTS) ? "tagged_union" : names[type->key.kind] ?: "other";
}

/* The type whose insides stand for @type: itself, or the one that a typedef names or is to be expanded to. */
static const struct dwarves_type *shown_for(const struct printer *printer, const struct dwarves_type *type)
{
	if (type->key.kind != DWARVES_TYPEDEF)
		return type;

	const struct dwarves_type *target = printer_wants(printer, DWARVES_PRINT_EXPAND_TYPES)
						    ? type_strip(type)
						    : type_unqualified(type->key.target);
	bool is_shown = kind_is_tagged(target->key.kind) && !type_has(target, TRAIT_DECLARATION) &&
			(!target->key.name || printer_wants(printer, DWARVES_PRINT_EXPAND_TYPES));

	return is_shown ? target : type;
}

void json_type(struct printer *printer, const struct dwarves_type *type, const struct dwarves_type *body)
{
	const struct dwarves_type *shown = body ? body : shown_for(printer, type);
	bool has_size = !type_has(shown, TRAIT_SIZE_UNKNOWN);
	bool has_alignment = alignment_is_known(shown);
	struct out *out = &printer->out;

	printer_next_layout(printer);
	json_open_type(out, type);
	json_string(out, "kind", kind_name(shown));
	json_boolean(out, "typedef", type->key.kind == DWARVES_TYPEDEF);
	json_boolean(out, "local", type_has(type, TRAIT_LOCAL));
	json_number_or_null(out, "size", shown->key.size, has_size);
	json_number_or_null(out, "alignment", body ? body->alignment : type->alignment, has_alignment);
	json_position(printer, type->listing ? &type->listing->position : NULL);
	if (shown->layout)
		json_aggregate(printer, shown);
	else if (shown->key.kind == DWARVES_ENUM)
		json_enumerators(out, shown);
	else if (shown->key.kind == DWARVES_TYPEDEF)
		json_spelling(printer, "type", shown->key.target, NULL);
	json_close_object(out);
}

/* Members are given by their index in the original too, since an anonymous one has no name. */
static void json_reference(struct out *out, const char *key, const struct plan *plan,
			   const struct dwarves_member *member)
{
	json_key(out, key);
	if (!member) {
		out_text(out, "null");
		return;
	}
	json_open_named(out, member->name);
	json_number(out, "index", (const struct member *)member - plan->info.original->layout->members);
	json_close_object(out);
}

struct replay {
	struct printer *printer;
	const struct plan *plan;
};

static void json_step(void *context, const struct dwarves_step *step, const struct dwarves_type *type)
{
	const struct replay *replay = context;
	struct printer *printer = replay->printer;
	struct out *out = &printer->out;

	json_open_object(out, NULL);
	json_string(out, "action", step->new_type ? "demote" : "move");
	json_reference(out, "member", replay->plan, step->member);
	if (step->new_type) {
		json_spelling(printer, "from_type", step->member->type, NULL);
		json_spelling(printer, "to_type", step->new_type, NULL);
	} else {
		json_reference(out, "from_after", replay->plan, step->from_after);
		json_reference(out, "to_after", replay->plan, step->to_after);
	}
	if (type) {
		json_key(out, "layout");
		json_type(printer, plan_subject(replay->plan), type);
	}
	json_close_object(out);
}

struct dwarves_error *json_plan(struct printer *printer, const struct plan *plan)
{
	const struct dwarves_plan *info = &plan->info;
	uint64_t before = info->original->key.size, after = info->result->key.size;
	struct replay replay = { printer, plan };
	struct dwarves_error *error = NULL;
	struct out *out = &printer->out;

	json_open_type(out, plan_subject(plan));
	json_number(out, "size", before);
	json_number(out, "new_size", after);
	json_signed(out, "saved_bytes", (int64_t)(before - after));
	json_signed(out, "saved_cachelines",
		    (int64_t)(printer_cachelines(printer, before) - printer_cachelines(printer, after)));
	json_boolean(out, "proven", info->proven);
	json_string(out, "refusal", info->refusal);
	json_open_array(out, "notes");
	for (size_t i = 0; i < plan->notes.count; i++)
		json_string(out, NULL, plan->notes.items[i]);
	json_close_array(out);
	json_open_array(out, "steps");
	if (printer_wants(printer, DWARVES_PRINT_STEPS))
		error = plan_replay(plan, json_step, &replay);
	else
		for (size_t i = 0; i < plan->steps.count; i++)
			json_step(&replay, &plan->steps.items[i], NULL);
	json_close_array(out);
	json_key(out, "layout");
	json_type(printer, plan_subject(plan), info->result->layout ? info->result : NULL);
	json_close_object(out);
	return error;
}
