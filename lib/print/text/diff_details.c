/* The lines under a change that tell of its members, enumerators and holes. */
#include <inttypes.h>

#include "print/diff.h"

static void pad_from(struct out *out, uint64_t start, unsigned width)
{
	out_repeat(out, ' ', start + width - min_u64(out_position(out), start + width) + 1);
}

static void print_type(struct printer *printer, const struct dwarves_type *type, unsigned width)
{
	uint64_t start = out_position(&printer->out);

	print_declaration(printer, &(struct declaration){ .type = type }, 0);
	pad_from(&printer->out, start, width);
}

static uint64_t unit_offset(const struct part *part)
{
	return part->holder_offset / 8 + member_unit_offset(part->member);
}

static void print_delta(struct out *out, const char *name, uint64_t old, uint64_t new)
{
	if (old != new)
		out_format(out, "   %s: %+" PRId64 "\n", name, (int64_t)(new - old));
}

static void print_newcomer(struct printer *printer, const struct detail *detail, enum side side)
{
	const struct part *part = &detail->parts[side];
	struct out *out = &printer->out;

	out_text(out, side == OLD ? "    -" : "    +");
	print_type(printer, part->member->info.type, 26);

	uint64_t start = out_position(out);

	out_name(out, detail->name);
	if (member_has(part->member, DWARVES_MEMBER_BITFIELD))
		out_format(out, ":%" PRIu64, part->member->info.bit_size);
	pad_from(out, start, 21);
	out_format(out, "/* %5" PRIu64 " %5" PRIu64 " */\n", unit_offset(part),
		   part->member->info.type->key.size);
}

static void print_member_count(struct printer *printer, const struct change *change)
{
	uint64_t counts[SIDES] = { 0 };

	for (const struct detail *detail = change->details; detail; detail = detail->next)
		if (detail->aspects & ASPECT_MEMBERS)
			counts[part_exists(&detail->parts[NEW])]++;
	print_delta(&printer->out, "nr_members", counts[OLD], counts[NEW]);
	for (enum side side = OLD; side < SIDES; side++)
		for (const struct detail *detail = change->details; detail; detail = detail->next)
			if ((detail->aspects & ASPECT_MEMBERS) && detail->parts[side].member)
				print_newcomer(printer, detail, side);
}

static void print_member(struct printer *printer, const struct detail *detail, const struct part *part)
{
	const struct dwarves_member *member = &part->member->info;
	bool is_bitfield = member->flags & DWARVES_MEMBER_BITFIELD;
	struct out *out = &printer->out;

	out_text(out, member->flags & DWARVES_MEMBER_VIRTUAL ? "virtual " : "");
	print_type(printer, member->type, 21);
	if (member->flags & DWARVES_MEMBER_OFFSET_UNKNOWN)
		out_text(out, "/*     ?( 0)");
	else
		out_format(out, "/* %5" PRIu64 "(%2" PRIu64 ")", unit_offset(part),
			   part_bit_offset(part) - 8 * unit_offset(part));
	out_format(out, " %5" PRIu64 "(%2" PRIu64 ") */", member->type->key.size,
		   is_bitfield ? member->bit_size : 0);
	if (detail->aspects & ASPECT_ALIGNMENT)
		out_format(out, " aligned to %" PRIu32, member->alignment);
}

static void print_part(struct printer *printer, const struct detail *detail, enum side side)
{
	static const char *const labels[SIDES][2] = { { "removed: ", "from:    " },
						      { "added:   ", "to:      " } };
	const struct part *part = &detail->parts[side];
	struct out *out = &printer->out;

	if (!part_exists(part))
		return;
	out_format(out, "     %s", labels[side][part_exists(&detail->parts[!side])]);
	if (part->member) {
		print_member(printer, detail, part);
	} else if (part->enumerator) {
		out_enumerator_value(out, part->enumerator);
	} else {
		out_text(out, "virtual ");
		print_declaration(printer, &(struct declaration){ .type = part->method->type, .name = "()" },
				  0);
		if (part->method->flags & ITEM_HAS_SLOT)
			out_format(out, " /* slot %" PRIu32 " */", part->method->vtable_slot);
	}
	out_char(out, '\n');
}

static void print_detail(struct printer *printer, const struct detail *detail)
{
	out_text(&printer->out, "    ");
	out_name(&printer->out, detail->name);
	out_char(&printer->out, '\n');
	print_part(printer, detail, OLD);
	print_part(printer, detail, NEW);
	if (detail->cause) {
		out_text(&printer->out, "     because: ");
		out_change_name(&printer->out, detail->cause);
		out_text(&printer->out, " changed\n");
	}
}

static uint64_t member_count(const struct dwarves_type *type)
{
	return !type ? 0 : type->layout ? type->layout->summary.members : type->key.enumerator_count;
}

void diff_text_details(struct printer *printer, const struct change *change)
{
	const struct dwarves_type *old = change->info.old_type, *new = change->info.new_type;
	struct measure measures[MEASURE_COUNT];
	struct out *out = &printer->out;

	if (!old || !new) {
		if (change->info.part == DWARVES_DIFF_TYPES)
			print_delta(out, "nr_members", member_count(old), member_count(new));
		return;
	}
	print_member_count(printer, change);
	if (change_measures(printer, change, measures))
		for (size_t i = 0; i < MEASURE_COUNT; i++)
			print_delta(out, measures[i].name, measures[i].values[OLD], measures[i].values[NEW]);
	if ((change->aspects & ASPECT_ALIGNMENT) && old->alignment != new->alignment)
		out_format(out, "   alignment: %" PRIu32 " -> %" PRIu32 "\n", old->alignment, new->alignment);
	if ((change->aspects & ASPECT_KIND) && change->bodies[OLD]->key.kind != change->bodies[NEW]->key.kind)
		out_format(out, "   kind: %s -> %s\n", type_kind_word(change->bodies[OLD]),
			   type_kind_word(change->bodies[NEW]));
	for (const struct detail *detail = change->details; detail; detail = detail->next)
		print_detail(printer, detail);
}
