#include "print/text/byte_map.h"

#include <errno.h>
#include <inttypes.h>

#include "layout/bit_owners.h"
#include "print/declarator.h"
#include "print/text/color.h"

enum {
	GROUP_BYTES = 8,
	WIDEST_ROW = 256,
	LEGEND_COLUMNS = 80,
	FEWEST_ROWS_FOLDED = 2,
};

/* The symbols for bytes that no one member fills. The first five are in the order of enum stretch_kind. */
enum mark {
	MARK_NONE,
	MARK_HOLE,
	MARK_PADDING,
	MARK_SPARE,
	MARK_UNKNOWN,
	MARK_SHARED,
	MARK_PARTLY_USED,
	MARK_COUNT,
};

static const struct {
	char symbol;
	const char *color, *meaning;
} marks[MARK_COUNT] = {
	[MARK_HOLE] = { '.', COLOR_HOLE, "hole" },
	[MARK_PADDING] = { '_', COLOR_PADDING, "padding" },
	[MARK_SPARE] = { '-', COLOR_PADDING, "not used by this alternative" },
	[MARK_UNKNOWN] = { '?', NULL, "not known" },
	[MARK_SHARED] = { '+', NULL, "several bit-fields" },
	[MARK_PARTLY_USED] = { ':', COLOR_HOLE, "some bits unused" },
};

/* A member, at its place in the outermost type. */
struct entry {
	const struct member *member;
	uint64_t bit_offset;
	size_t holder; /* the entry that it lies in, counted from 1; or 0 */
	char letter;   /* 0 if it has no byte to itself */
	bool is_opened;
};

struct picture {
	struct printer *printer;
	VECTOR(struct entry) entries;
	VECTOR(struct stretch) stretches; /* their members are indexes of entries */
	uint64_t row_bytes;
	int offset_width;
	unsigned letters_used, marks_used;
};

static void check(struct picture *picture, bool has_memory)
{
	if (!has_memory)
		picture->printer->out.failure = ENOMEM;
}

static void add_stretch(struct picture *picture, struct stretch stretch)
{
	static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

	if (stretch.end <= stretch.start)
		return;
	check(picture, vector_push(&picture->stretches, stretch));
	if (stretch.kind == STRETCH_MEMBER && round_up(stretch.start, 8) + 8 <= stretch.end &&
	    !picture->entries.items[stretch.member].letter)
		picture->entries.items[stretch.member].letter =
			letters[picture->letters_used++ % (sizeof(letters) - 1)];
}

static void add_lane(struct picture *picture, const struct lane *lane, size_t holder, struct stretch window);

/* With -E, draw the members of a struct in its place. */
static bool open_member(struct picture *picture, struct stretch stretch)
{
	struct entry *entry = &picture->entries.items[stretch.member];
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a member's stretch has its entry */
	const struct dwarves_type *type = type_strip(entry->member->info.type);
	struct lane lane = { 0 };

	if (!printer_wants(picture->printer, DWARVES_PRINT_EXPAND_TYPES) || !type->layout ||
	    !type->layout->count || type_has_alternatives(type) || entry->bit_offset != stretch.start ||
	    member_has(entry->member, DWARVES_MEMBER_SIZE_UNKNOWN))
		return false;
	entry->is_opened = true;
	if (lane_next(type, &lane))
		add_lane(picture, &lane, stretch.member + 1, stretch);
	check(picture, !lane.failed);
	lane_free(&lane);
	return true;
}

/* Add what falls in @window of a lane that starts where that does. */
static void add_lane(struct picture *picture, const struct lane *lane, size_t holder, struct stretch window)
{
	size_t first = picture->entries.count;
	bool is_base = holder && member_has(picture->entries.items[holder - 1].member, DWARVES_MEMBER_BASE);

	for (size_t i = 0; i < lane->members.count; i++) {
		const struct member *member = lane->members.items[i];
		/* The virtual bases of a base lie elsewhere, but for one that lends it a vtable pointer. */
		bool is_elsewhere = is_base && member_has(member, DWARVES_MEMBER_VIRTUAL) &&
				    (member->info.bit_offset || !member->info.bit_size || member->weightless);

		check(picture, vector_push(&picture->entries,
					   (struct entry){ member, window.start + member->info.bit_offset,
							   holder, .is_opened = is_elsewhere }));
	}
	for (size_t i = 0; i < lane->stretches.count && printer_step(picture->printer); i++) {
		struct stretch stretch = lane->stretches.items[i];

		stretch.start += window.start;
		stretch.end = min_u64(window.start + stretch.end, window.end);
		stretch.member += first;
		if (stretch.start < stretch.end &&
		    (stretch.kind != STRETCH_MEMBER || !open_member(picture, stretch)))
			add_stretch(picture, stretch);
	}
}

static void print_offset(struct picture *picture, struct out *out, uint64_t offset, int width)
{
	if (printer_wants(picture->printer, DWARVES_PRINT_HEX))
		out_format(out, "%#*" PRIx64, width, offset);
	else
		out_decimal(out, offset, width);
}

/* The mark for the byte that starts at @bit, in the stretch at @index. */
static enum mark mark_at(const struct picture *picture, size_t index, uint64_t bit)
{
	const struct stretch *stretches = picture->stretches.items;
	unsigned members = 0, gaps = 0;

	for (size_t i = index; i < picture->stretches.count && stretches[i].start < bit + 8; i++)
		*(stretches[i].kind == STRETCH_MEMBER ? &members : &gaps) += 1;
	if (members && gaps)
		return MARK_PARTLY_USED;
	return members > 1 ? MARK_SHARED : (enum mark)stretches[index].kind;
}

static void change_color(struct printer *printer, const char **current, const char *wanted)
{
	if (*current != wanted && *current)
		color_set(printer, COLOR_NONE);
	if (*current != wanted && wanted)
		color_set(printer, wanted);
	*current = wanted;
}

/* The bytes from @offset to @end. *@index is the stretch that has been reached. */
static void print_row(struct picture *picture, size_t *index, uint64_t offset, uint64_t end)
{
	struct printer *printer = picture->printer;
	const char *color = NULL;

	change_color(printer, &color, COLOR_CACHELINE);
	print_offset(picture, &printer->out, offset, picture->offset_width);
	change_color(printer, &color, NULL);
	out_char(&printer->out, ' ');
	for (uint64_t byte = offset; byte < end; byte++) {
		while (picture->stretches.items[*index].end <= 8 * byte)
			++*index;

		enum mark mark = mark_at(picture, *index, 8 * byte);
		char symbol = marks[mark].symbol;

		if (mark == MARK_NONE)
			symbol = picture->entries.items[picture->stretches.items[*index].member].letter;
		if ((byte - offset) % GROUP_BYTES == 0)
			out_char(&printer->out, ' ');
		change_color(printer, &color, marks[mark].color);
		out_char(&printer->out, (char)(symbol ?: marks[MARK_UNKNOWN].symbol));
		picture->marks_used |= 1U << mark;
	}
	change_color(printer, &color, NULL);
}

static void print_label(struct out *out, const struct member *member)
{
	if (member_is_anonymous(member)) {
		out_format(out, "%s{", member_label(member));
		out_name(out, member_first_name(&member->info) ?: "");
		out_char(out, '}');
	} else if (member_label(member)) {
		out_name(out, member_label(member));
	} else {
		out_text(out, member_has(member, DWARVES_MEMBER_VIRTUAL) ? "<virtual base " : "<base ");
		out_qualified_name(out, type_unqualified(member->info.type));
		out_char(out, '>');
	}
}

static void print_rows(struct picture *picture, const struct member *alternative)
{
	struct out *out = &picture->printer->out;
	size_t count = picture->stretches.count, index = 0;
	uint64_t size = count ? divide_up(picture->stretches.items[count - 1].end, 8) : 0;
	uint64_t row = picture->row_bytes;

	for (uint64_t offset = 0; offset < size && printer_step(picture->printer); offset += row) {
		out_char(out, '\n');
		print_row(picture, &index, offset, min_u64(offset + row, size));
		if (alternative && !offset) {
			out_text(out, "  ");
			print_label(out, alternative);
		}

		const struct stretch *last = &picture->stretches.items[index];
		uint64_t same_rows = last->start <= 8 * offset ? (last->end / 8 - offset) / row : 0;

		if (same_rows > FEWEST_ROWS_FOLDED) {
			out_format(out, "\n%*s  (%" PRIu64 " more rows like that)", picture->offset_width,
				   "*", same_rows - 1);
			offset += (same_rows - 1) * row;
		}
	}
}

static void print_path(const struct picture *picture, struct out *out, const struct entry *entry)
{
	const struct entry *holder = entry;

	do
		holder = holder->holder ? &picture->entries.items[holder->holder - 1] : NULL;
	while (holder && !holder->member->info.name);
	if (holder) {
		print_path(picture, out, holder);
		out_char(out, '.');
	}
	print_label(out, entry->member);
}

static void print_entry(struct picture *picture, struct out *out, const struct entry *entry)
{
	out_format(out, "%c ", entry->letter ?: ' ');
	if (member_has(entry->member, DWARVES_MEMBER_OFFSET_UNKNOWN))
		out_format(out, "%*s", picture->offset_width - 2, "?");
	else
		print_offset(picture, out, entry->bit_offset / 8, picture->offset_width - 2);
	out_char(out, ' ');
	print_path(picture, out, entry);
	if (member_has(entry->member, DWARVES_MEMBER_BITFIELD))
		out_format(out, ":%" PRIu64, entry->member->info.bit_size);
}

struct line {
	uint64_t bit_offset;
	size_t start, length; /* in the legend's text */
};

static int compare_lines(const void *left, const void *right)
{
	const struct line *a = left, *b = right;

	return COMPARE(a->bit_offset, b->bit_offset) ?: COMPARE(a->start, b->start);
}

/* The members with their letters and offsets, down as many columns as fit. */
static void print_legend(struct picture *picture)
{
	struct out *out = &picture->printer->out, text = { 0 };
	VECTOR(struct line) lines = { 0 };
	size_t width = 0;

	for (size_t i = 0; i < picture->entries.count && printer_step(picture->printer); i++) {
		const struct entry *entry = &picture->entries.items[i];
		bool is_placed = !member_has(entry->member, DWARVES_MEMBER_OFFSET_UNKNOWN);
		size_t start = text.length;

		if (entry->is_opened && !entry->letter)
			continue;
		print_entry(picture, &text, entry);
		check(picture, vector_push(&lines, (struct line){ is_placed ? entry->bit_offset : UINT64_MAX,
								  start, text.length - start }));
		width = max_u64(width, text.length - start);
		picture->printer->steps += (text.length - start) / LEGEND_COLUMNS;
	}
	check(picture, !text.failure);
	vector_sort(&lines, compare_lines);

	size_t rows = divide_up(lines.count, LEGEND_COLUMNS / (width + 2) ?: 1);

	for (size_t row = 0; row < rows && !out->failure; row++) {
		out_char(out, '\n');
		for (size_t i = row; i < lines.count; i += rows) {
			out_repeat(out, ' ', 2 + (i == row ? 0 : width - lines.items[i - rows].length));
			out_bytes(out, text.text + lines.items[i].start, lines.items[i].length);
		}
	}
	vector_free(&lines);
	error_free(out_finish(&text));
}

static void print_marks(struct picture *picture)
{
	struct printer *printer = picture->printer;

	out_text(&printer->out, picture->marks_used >> MARK_HOLE ? "\n" : "");
	for (enum mark mark = MARK_HOLE; mark < MARK_COUNT; mark++) {
		const char *color = NULL;

		if (!(picture->marks_used & 1U << mark))
			continue;
		out_text(&printer->out, "  ");
		change_color(printer, &color, marks[mark].color);
		out_char(&printer->out, marks[mark].symbol);
		change_color(printer, &color, NULL);
		out_format(&printer->out, " %s", marks[mark].meaning);
	}
}

static void print_amount(struct printer *printer, const char *color, uint64_t bytes, uint64_t bits,
			 const char *where)
{
	struct out *out = &printer->out;

	if (!bytes && !bits)
		return;
	out_text(out, ", ");
	color_set(printer, color);
	if (bytes)
		out_count(out, bytes, "byte");
	out_text(out, bytes && bits ? " and " : "");
	if (bits)
		out_count(out, bits, "bit");
	out_text(out, where);
	color_set(printer, COLOR_NONE);
}

static void print_heading(struct printer *printer, const struct dwarves_type *type,
			  const struct dwarves_type *body)
{
	const struct dwarves_summary *summary = &body->layout->summary;
	struct out *out = &printer->out;

	print_declaration(printer, &(struct declaration){ .type = type }, 0);
	if (type_has(body, TRAIT_SIZE_UNKNOWN)) {
		out_text(out, ": size unknown");
	} else {
		out_text(out, ": ");
		out_count(out, body->key.size, "byte");
		out_text(out, ", ");
		out_count(out, printer_cachelines(printer, body->key.size), "cacheline");
	}
	print_amount(printer, COLOR_HOLE, summary->hole_bytes, summary->hole_bits, " in holes");
	print_amount(printer, COLOR_PADDING, summary->padding, summary->bit_padding, " of padding");
}

void byte_map_print(struct printer *printer, const struct dwarves_type *type, const struct dwarves_type *body)
{
	bool has_legend = !printer_wants(printer, DWARVES_PRINT_QUIET);
	struct picture picture = {
		.printer = printer,
		.row_bytes = min_u64(printer->opts.cacheline_size, WIDEST_ROW),
		.offset_width =
			2 + snprintf(NULL, 0,
				     printer_wants(printer, DWARVES_PRINT_HEX) ? "%#" PRIx64 : "%" PRIu64,
				     body->key.size),
	};
	struct lane lane = { 0 };

	print_heading(printer, type, body);
	while (lane_next(body, &lane)) {
		picture.entries.count = picture.stretches.count = 0;
		add_lane(&picture, &lane, 0, (struct stretch){ 0, UINT64_MAX });
		print_rows(&picture, lane.alternative);
		/* The member of a union is named beside its row. */
		if (has_legend && (body->key.kind != DWARVES_UNION || picture.entries.count > 1))
			print_legend(&picture);
	}
	check(&picture, !lane.failed);
	if (has_legend)
		print_marks(&picture);
	vector_free(&picture.entries);
	vector_free(&picture.stretches);
}
