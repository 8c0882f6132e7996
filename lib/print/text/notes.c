/* What is said between two members. */
#include <dwarf.h>

#include "print/declarator.h"
#include "print/text/body.h"
#include "print/text/color.h"

/* A gap that would take more unnamed bit-fields than this is left to its note. */
#define MOST_FILLERS 64

static struct out *start_note(struct body *body, const char *text)
{
	struct out *out = &body->printer->out;

	if (!body->in_notes && !body_is_quiet(body))
		out_char(out, '\n');
	body->in_notes = true;
	body_indent(body);
	out_text(out, text);
	return out;
}

static struct out *start_colored_note(struct body *body, const char *color, const char *text)
{
	struct out *out = start_note(body, "");

	color_set(body->printer, color);
	out_text(out, text);
	return out;
}

static void end_colored_note(struct body *body)
{
	out_text(&body->printer->out, " */");
	color_set(body->printer, COLOR_NONE);
	out_char(&body->printer->out, '\n');
}

static void note_amount(struct body *body, const char *color, uint64_t count, const char *unit,
			const char *rest)
{
	if (!count)
		return;

	struct out *out = start_colored_note(body, color, "/* XXX ");

	out_count(out, count, unit);
	out_text(out, rest);
	end_colored_note(body);
}

static void note_inner_waste(struct body *body, const struct member *member)
{
	const struct dwarves_type *type = type_strip(member->info.type);
	const struct layout *inner = type->layout;

	if (!inner || type->key.kind == DWARVES_UNION || member->weightless ||
	    member_has(member, DWARVES_MEMBER_VARIANT))
		return;

	bool is_whole = member->info.bit_size == 8 * type->key.size;
	const struct {
		uint64_t count;
		const char *unit, *rest;
	} parts[] = {
		{ is_whole ? inner->summary.padding : 0, "byte", " of padding" },
		{ inner->summary.bit_padding, "bit", " of padding" },
		{ inner->summary.holes, "hole", "" },
		{ inner->summary.bit_holes, "bit hole", "" },
	};
	struct out *out = NULL;

	if (inner->is_flexible)
		out = start_colored_note(body, COLOR_PADDING, "/* XXX last struct has a flexible array");
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (!parts[i].count)
			continue;
		if (out)
			out_text(out, ", ");
		else
			out = start_colored_note(body, COLOR_PADDING, "/* XXX last struct has ");
		out_count(out, parts[i].count, parts[i].unit);
		out_text(out, parts[i].rest);
	}
	if (out)
		end_colored_note(body);
}

static void note_unknown_size(struct body *body, const struct member *member)
{
	const struct dwarves_type *element = type_element(member->info.type);
	struct out *out = start_note(body, "/* XXX size unknown: ");

	if (!type_has(element, TRAIT_DECLARATION)) {
		out_text(out, "the debug info gives no fixed size */\n");
		return;
	}
	out_text(out,
		 element->definitions ? "its type has several definitions" : "its type is only declared");
	if (body->type->notes & NOTE_FROM_BTF)
		out_text(out, "; name the module's vmlinux with --btf_base");
	else if (!type_has(body->type, TRAIT_FOREIGN))
		out_text(out, body->type->notes & NOTE_CLANG ? "; compile with -fstandalone-debug"
							     : "; compile with -femit-class-debug-always");
	out_text(out, " */\n");
}

static void notes_after(struct body *body, const struct member *member)
{
	if (member_has(member, DWARVES_MEMBER_SIZE_UNKNOWN))
		note_unknown_size(body, member);
	else if (member_end(member) > 8 * body->type->key.size && !type_has(body->type, TRAIT_SIZE_UNKNOWN))
		start_note(body, "/* XXX this member reaches past the end of the type */\n");
	if (body->type->key.kind == DWARVES_UNION || member_has(member, DWARVES_MEMBER_VARIANT))
		return;
	note_amount(body, COLOR_NONE, member->info.shared_bits / 8, "byte", " shared with other members");
	note_inner_waste(body, member);
}

static void note_shared_unit(struct body *body, const struct member *previous, const struct member *next)
{
	bool previous_is_bits = member_has(previous, DWARVES_MEMBER_BITFIELD);

	if (previous_is_bits) {
		uint64_t unit = member_unit_offset(previous), unit_end = unit + previous->info.type->key.size;
		uint64_t start = member_has(next, DWARVES_MEMBER_BITFIELD) ? member_unit_offset(next)
									   : next->info.bit_offset / 8;

		if (start > unit && start < unit_end)
			start_note(body, "/* Bitfield combined with next fields */\n");
	} else if (member_has(next, DWARVES_MEMBER_BITFIELD) &&
		   8 * member_unit_offset(next) < member_end(previous)) {
		start_note(body, "/* Bitfield combined with previous fields */\n");
	}
}

static void print_filler(struct body *body, const struct dwarves_type *type, const char *type_name,
			 uint64_t width)
{
	struct out *out = start_note(body, "");
	uint64_t start = out_position(out), field = body->printer->opts.type_width;

	if (type_name)
		out_text(out, type_name);
	else
		print_declaration(body->printer, &(struct declaration){ .type = type }, 0);
	field -= min_u64(field, UINT64_C(8) * (body->level - 1) + out_position(out) - start);
	out_repeat(out, ' ', field + 1);
	out_char(out, ':');
	out_decimal(out, width, 0);
	out_text(out, ";\n");
}

/* Each filler ends on a boundary of its type, which is aligned no more than the struct is, so it changes
 * nothing else. */
static void fill_gap(struct body *body, uint64_t from, uint64_t to)
{
	static const char *const names[] = { [1] = "unsigned char",
					     [2] = "unsigned short",
					     [4] = "unsigned int",
					     [8] = "unsigned long long" };
	uint64_t widest = body->type->key.machine->pointer_size < 4 ? 2 : 8;

	if (body->layout->verdict != VERDICT_PACKED)
		widest = min_u64(widest, body->type->alignment);
	if (to <= from || (to - from) / (8 * widest) > MOST_FILLERS)
		return;
	while (from < to) {
		uint64_t end = min_u64(round_up(from + 1, 8 * widest), to), size = 1;

		while (from / (8 * size) != (end - 1) / (8 * size))
			size *= 2;
		print_filler(body, NULL, names[size], end - from);
		from = end;
	}
}

static void fill_before(struct body *body, const struct member *member)
{
	const struct dwarves_member *info = &member->info;
	uint64_t gap = 8 * info->hole_bytes + info->hole_bits, from = info->bit_offset - gap;

	if (member_has(member, DWARVES_MEMBER_BITFIELD) && body->layout->verdict != VERDICT_PACKED) {
		if (round_up(from, UINT64_C(8) * info->alignment) == info->bit_offset) {
			body->in_notes = false;
			if (!body_is_quiet(body))
				start_note(body, "/* Force alignment to the next boundary: */\n");
			print_filler(body, info->type, NULL, 0);
			return;
		}
		if (gap && from >= 8 * member_unit_offset(member) &&
		    info->type->key.encoding != DW_ATE_boolean) {
			print_filler(body, info->type, NULL, gap);
			return;
		}
	}
	fill_gap(body, from, info->bit_offset);
}

static void fill_end(struct body *body)
{
	const struct dwarves_summary *summary = &body->layout->summary;
	uint64_t end = 8 * body->type->key.size;

	if (body->layout->padded_on_purpose && !body->layout->is_flexible &&
	    body->type->key.kind != DWARVES_UNION)
		fill_gap(body, end - 8 * summary->padding - summary->bit_padding, end);
}

void notes_between(struct body *body, uint32_t index)
{
	const struct member *previous = index ? &body->layout->members[index - 1] : NULL;
	const struct member *next = index < body->layout->count ? &body->layout->members[index] : NULL;
	bool has_holes = next && body->type->key.kind != DWARVES_UNION && !body->variant;

	if (previous && !body_is_quiet(body))
		notes_after(body, previous);
	if (has_holes && !body_is_quiet(body)) {
		note_amount(body, COLOR_HOLE, next->info.hole_bits, "bit", " hole, try to pack");
		note_amount(body, COLOR_HOLE, next->info.hole_bytes, "byte", " hole, try to pack");
		if (previous)
			note_shared_unit(body, previous, next);
	}
	if (!printer_wants(body->printer, DWARVES_PRINT_NO_FILLERS) && !body->variant) {
		if (!next)
			fill_end(body);
		else if (has_holes && next->displaced)
			fill_before(body, next);
	}
	if (body->in_notes && next && !body_is_quiet(body))
		out_char(&body->printer->out, '\n');
	body->in_notes = false;
}

void notes_cacheline(struct body *body, const struct member *member)
{
	uint64_t offset = body->offset + member->info.bit_offset / 8,
		 size = body->printer->opts.cacheline_size;
	struct out *out = &body->printer->out;

	if (!body->shows_cachelines || offset / size <= body->cacheline || body_is_quiet(body))
		return;
	body->cacheline = offset / size;
	body_indent(body);
	color_set(body->printer, COLOR_CACHELINE);
	out_text(out, "/* --- cacheline ");
	out_decimal(out, body->cacheline, 0);
	out_text(out, " boundary (");
	out_decimal(out, body->cacheline * size, 0);
	out_text(out, " bytes)");
	if (offset % size) {
		out_text(out, " was ");
		out_decimal(out, offset % size, 0);
		out_text(out, " bytes ago");
	}
	out_text(out, " ---");
	end_colored_note(body);
}
