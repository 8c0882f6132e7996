/* The summary at the end of a struct. */
#include "print/text/body.h"
#include "print/text/color.h"

/* What the members' own types waste, and what their attributes cost. */
struct tally {
	uint64_t with_holes, holes, with_bit_holes, bit_holes, with_bit_padding, bit_padding;
	uint64_t with_padding, padding;
	uint64_t forced, forced_holes, forced_hole_bytes;
	uint64_t flexible_at_end, flexible_inside;
	uint64_t statics;
};

static void tally_member(struct tally *tally, const struct member *member, bool is_last)
{
	const struct dwarves_type *type = type_strip(member->info.type);

	if (member_has(member, DWARVES_MEMBER_FORCED_ALIGNMENT)) {
		tally->forced++;
		tally->forced_holes += member->info.hole_bytes != 0;
		tally->forced_hole_bytes += member->info.hole_bytes;
	}
	if (!type->layout || type->key.kind == DWARVES_UNION || member->weightless ||
	    member_has(member, DWARVES_MEMBER_VARIANT))
		return;

	const struct dwarves_summary *inner = &type->layout->summary;

	tally->with_holes += inner->holes != 0;
	tally->holes += inner->holes;
	tally->with_bit_holes += inner->bit_holes != 0;
	tally->bit_holes += inner->bit_holes;
	tally->with_bit_padding += inner->bit_padding != 0;
	tally->bit_padding += inner->bit_padding;
	if (member->info.bit_size == 8 * type->key.size) {
		tally->with_padding += inner->padding != 0;
		tally->padding += inner->padding;
	}
	if (type->layout->is_flexible || type->layout->embeds_flexible)
		*(is_last ? &tally->flexible_at_end : &tally->flexible_inside) += 1;
}

/* One comment of figures, which starts with the first of them and is not printed if there is none. */
struct line {
	struct body *body;
	const char *heading;
	bool is_open;
	const char *color; /* for the figures from here on; NULL for none */
};

static void figure(struct line *line, const char *label, uint64_t value, const char *unit)
{
	struct out *out = &line->body->printer->out;

	if (!line->is_open) {
		body_indent(line->body);
		out_text(out, "/* ");
		out_text(out, line->heading ? line->heading : "");
	} else {
		out_text(out, ", ");
	}
	line->is_open = true;
	if (line->color)
		color_set(line->body->printer, line->color);
	out_text(out, label);
	out_text(out, ": ");
	out_decimal(out, value, 0);
	out_text(out, unit);
	if (line->color)
		color_set(line->body->printer, COLOR_NONE);
}

static void figure_if_any(struct line *line, const char *label, uint64_t value, const char *unit)
{
	if (value)
		figure(line, label, value, unit);
}

static void pair_if_any(struct line *line, const char *label, uint64_t count, const char *sum_label,
			uint64_t sum, const char *unit)
{
	if (!count)
		return;
	figure(line, label, count, "");
	figure(line, sum_label, sum, unit);
}

/* Ends the line, and makes it ready for the next, which has @heading. */
static void next_line(struct line *line, const char *heading)
{
	if (line->is_open)
		out_text(&line->body->printer->out, " */\n");
	*line = (struct line){ line->body, heading };
}

static void print_sums(struct line *line, const struct dwarves_summary *summary)
{
	if (!summary->holes && !summary->bit_holes)
		return;
	if (summary->member_bytes || summary->holes)
		figure(line, "sum members", summary->member_bytes, "");
	line->color = COLOR_HOLE;
	pair_if_any(line, "holes", summary->holes, "sum holes", summary->hole_bytes, "");
	next_line(line, NULL);
	if (summary->bitfield_bits || summary->bit_holes)
		figure(line, "sum bitfield members", summary->bitfield_bits, " bits");
	line->color = COLOR_HOLE;
	pair_if_any(line, "bit holes", summary->bit_holes, "sum bit holes", summary->hole_bits, " bits");
	if (summary->bitfield_bits && !summary->bit_holes) {
		out_text(&line->body->printer->out, " (");
		out_decimal(&line->body->printer->out, summary->bitfield_bits / 8, 0);
		out_text(&line->body->printer->out, " bytes)");
	}
	next_line(line, NULL);
}

static void print_widest_scalar(struct body *body)
{
	const struct member *widest = NULL;
	struct out *out = &body->printer->out;
	uint64_t size = 0;

	for (uint32_t i = 0; i < body->layout->count; i++) {
		const struct member *member = &body->layout->members[i];
		const struct dwarves_type *element = type_element(member->info.type);

		if (!kind_is_aggregate(element->key.kind) && member->info.name && element->key.size > size) {
			widest = member;
			size = element->key.size;
		}
	}
	if (!widest)
		return;
	body_indent(body);
	out_text(out, "/* first biggest size base type member: ");
	out_name(out, widest->info.name);
	out_char(out, ' ');
	out_decimal(out, widest->info.bit_offset / 8, 0);
	out_char(out, ' ');
	out_decimal(out, size, 0);
	out_text(out, " */\n");
}

static void print_tally(struct line *line, const struct tally *tally, const struct dwarves_summary *summary)
{
	next_line(line, "member types with ");
	pair_if_any(line, "holes", tally->with_holes, "total", tally->holes, "");
	pair_if_any(line, "bit holes", tally->with_bit_holes, "total", tally->bit_holes, "");
	pair_if_any(line, "bit paddings", tally->with_bit_padding, "total", tally->bit_padding, " bits");
	next_line(line, NULL);
	pair_if_any(line, "paddings", tally->with_padding, "sum paddings", tally->padding, "");
	next_line(line, NULL);
	line->color = COLOR_PADDING;
	figure_if_any(line, "bit_padding", summary->bit_padding, " bits");
	next_line(line, NULL);
	if (!printer_wants(line->body->printer, DWARVES_PRINT_NO_ALIGNED)) {
		figure_if_any(line, "forced alignments", tally->forced, "");
		pair_if_any(line, "forced holes", tally->forced_holes, "sum forced holes",
			    tally->forced_hole_bytes, "");
	}
	next_line(line, "flexible array members: ");
	figure_if_any(line, "end", tally->flexible_at_end, "");
	figure_if_any(line, "middle", tally->flexible_inside, "");
	next_line(line, NULL);
}

void footer_print(struct body *body)
{
	const struct dwarves_summary *summary = &body->layout->summary;
	const struct listing *listing = body->type->listing;
	uint64_t size = body->type->key.size;
	struct line line = { body };
	struct tally tally = { 0 };

	for (uint32_t i = 0; i < body->layout->count; i++)
		tally_member(&tally, &body->layout->members[i], i + 1 == body->layout->data_end);
	for (const struct class_item *item = listing ? listing->items : NULL; item; item = item->next)
		tally.statics += (item->flags & ITEM_STATIC_DATA) != 0;
	if (type_has(body->type, TRAIT_SIZE_UNKNOWN)) {
		line.heading = "size: unknown, ";
	} else {
		figure(&line, "size", size, "");
		figure(&line, "cachelines", printer_cachelines(body->printer, size), "");
	}
	figure(&line, "members", summary->members, "");
	figure_if_any(&line, "static members", tally.statics, "");
	next_line(&line, NULL);
	print_sums(&line, summary);
	line.color = COLOR_PADDING;
	figure_if_any(&line, "padding", summary->padding, "");
	next_line(&line, NULL);
	figure_if_any(&line, "bytes of members of unknown size or offset", summary->unknown_bytes, "");
	print_tally(&line, &tally, summary);
	figure_if_any(&line, "last cacheline", size % body->printer->opts.cacheline_size, " bytes");
	next_line(&line, NULL);
	if (printer_wants(body->printer, DWARVES_PRINT_WIDEST_SCALAR))
		print_widest_scalar(body);
}
