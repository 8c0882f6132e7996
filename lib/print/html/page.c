#include "print/html/page.h"

#include <errno.h>

#include "base/options.h"
#include "layout/bit_owners.h"
#include "layout/holes.h"
#include "print/declarator.h"
#include "print/json/json.h"
#include "reorganize/plan.h"

static void check(struct page *page, bool has_memory)
{
	if (!has_memory)
		page->out.failure = ENOMEM;
}

void page_start(struct page *page, const struct dwarves_page_opts *opts, FILE *stream)
{
	struct dwarves_page_opts options;

	options_read(&options, opts);
	*page = (struct page){ .opts = options, .out = { .stream = stream } };
	printer_start(&page->record,
		      &(struct dwarves_print_opts){ .size = sizeof(struct dwarves_print_opts),
						    .cacheline_size = options.cacheline_size },
		      NULL);
	out_format(&page->out,
		   "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		   "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		   "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		   "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
		   "<title>Layouts</title>\n<style>\n%s</style>\n<body>\n"
		   "<noscript>This page is drawn by the JavaScript that it contains.</noscript>\n"
		   "<script type=\"application/json\" id=\"data\">\n",
		   (const char *)page_style_css);
	json_open_object(&page->record.out, NULL);
	json_string(&page->record.out, "title", options.title ?: "");
	json_number(&page->record.out, "cacheline", page->record.opts.cacheline_size);
}

/* Without a '<' nothing can end the script element, or open a comment in it. JSON has one only in strings. */
void page_commit(struct page *page)
{
	struct printer *record = &page->record;

	for (const char *text = out_peek(&record->out); *text;) {
		size_t length = strcspn(text, "<");

		out_bytes(&page->out, text, length);
		out_text(&page->out, text[length] ? "\\u003c" : "");
		text += length + (text[length] != '\0');
	}
	record->out.last_written = out_last(&record->out);
	record->out.length = 0;
	printer_next_layout(record);
}

/* The number of @key in @numbers, which is the next one if it is new. */
static uint64_t number_of(struct page *page, struct map *numbers, const void *key)
{
	uintptr_t number = (uintptr_t)map_get(numbers, (uintptr_t)key) ?: numbers->count + 1;

	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the map's values are never followed */
	check(page, map_put(numbers, (uintptr_t)key, (void *)number));
	return number;
}

uint64_t page_mark(struct page *page, const struct member *member)
{
	return number_of(page, &page->marks, member);
}

/* To its author, a Rust enum without fields is the same kind of type as one with them. */
static bool is_plain_rust_enum(const struct dwarves_type *type)
{
	return type->key.kind == DWARVES_ENUM && type_has(type, TRAIT_RUST);
}

/* The aggregate in @type; or if that has no name, the typedef that gives it one. NULL if there is none. */
static const struct dwarves_type *subject_of(const struct dwarves_type *type)
{
	const struct dwarves_type *name = NULL;

	for (; kind_wraps_target(type->key.kind); type = type->key.target)
		if (!kind_is_qualifier(type->key.kind))
			name = type->key.kind == DWARVES_TYPEDEF ? type : NULL;
	if (!type->layout && !is_plain_rust_enum(type))
		return NULL;
	return type->key.name || !name ? type : name;
}

uint64_t page_type_number(const struct page *page, const struct dwarves_type *type)
{
	const struct dwarves_type *subject = subject_of(type);

	return subject ? (uintptr_t)map_get(&page->numbers, (uintptr_t)subject) : 0;
}

uint64_t page_add_type(struct page *page, const struct dwarves_type *type)
{
	const struct dwarves_type *subject = type ? subject_of(type) : NULL;
	uint64_t number = subject ? number_of(page, &page->numbers, subject) : 0;

	if (number > page->types.count)
		check(page, vector_push(&page->types, subject));
	return number;
}

/* The number of the aggregate that @type points to, through any number of pointers; or 0. */
static uint64_t pointee_number(struct page *page, const struct dwarves_type *type,
			       const struct dwarves_type *holder)
{
	if (!kind_is_pointer(type_element(type)->key.kind))
		return 0;
	while (kind_is_pointer(type_element(type)->key.kind))
		type = type_element(type)->key.target;
	if (type_has(type_element(type), TRAIT_DECLARATION))
		type = type_definition(type_element(type), holder);
	if (!type || page->follows_pointers)
		return page_add_type(page, type);
	return page_type_number(page, type);
}

static void number_if_any(struct out *out, const char *key, uint64_t value)
{
	if (value)
		json_number(out, key, value);
}

static const char *role_of(const struct member *member)
{
	const struct dwarves_type *element = type_element(member->info.type);

	if (member_has(member, DWARVES_MEMBER_BASE))
		return member_has(member, DWARVES_MEMBER_VIRTUAL) ? "virtual" : "base";
	if (member_has(member, DWARVES_MEMBER_BITFIELD))
		return "bits";
	if (kind_is_pointer(element->key.kind))
		return "pointer";
	return kind_is_aggregate(element->key.kind) ? "nested" : "plain";
}

/* [name, type, role, first bit, bits, {rarer facts}]. What is not known is null. */
static void write_member(struct page *page, const struct dwarves_type *holder, const struct member *member)
{
	const struct dwarves_member *info = &member->info;
	uint64_t spelling = number_of(page, &page->spelling_numbers, info->type);
	struct out *out = &page->record.out;

	if (spelling > page->spellings.count)
		check(page, vector_push(&page->spellings, info->type));
	json_open_array(out, NULL);
	json_string(out, NULL, member_label(member));
	json_number(out, NULL, spelling - 1);
	json_string(out, NULL, role_of(member));
	json_number_or_null(out, NULL, info->bit_offset, !member_has(member, DWARVES_MEMBER_OFFSET_UNKNOWN));
	json_number_or_null(out, NULL, member->weightless ? 0 : info->bit_size,
			    !member_has(member, DWARVES_MEMBER_SIZE_UNKNOWN));

	size_t before_facts = out->length;

	json_open_object(out, NULL);
	if (member_is_anonymous(member))
		json_string(out, "first", member_first_name(info) ?: "");
	number_if_any(out, "holds", page_add_type(page, info->type));
	number_if_any(out, "array", type_strip(info->type)->key.kind == DWARVES_ARRAY);
	number_if_any(out, "points", pointee_number(page, info->type, holder));
	number_if_any(out, "aligned",
		      member_has(member, DWARVES_MEMBER_FORCED_ALIGNMENT) ? info->alignment : 0);
	number_if_any(out, "shared", member->weightless ? 0 : info->shared_bits);
	number_if_any(out, "mark", (uintptr_t)map_get(&page->marks, (uintptr_t)member));
	if (out_last(out) == '{')
		out->length = before_facts;
	else
		json_close_object(out);
	json_close_array(out);
}

static void write_value(struct out *out, const struct dwarves_enumerator *value)
{
	json_key(out, "value");
	out_char(out, '"');
	out_enumerator_value(out, value);
	out_char(out, '"');
}

static void write_variant(struct page *page, const struct dwarves_type *body, const struct member *variant)
{
	const struct dwarves_enumerator *value = type_variant_value(body, variant->info.name);
	struct out *out = &page->record.out;

	json_string(out, "variant", variant->info.name ?: "");
	number_if_any(out, "mark", (uintptr_t)map_get(&page->marks, (uintptr_t)variant));
	if (value)
		write_value(out, value);
}

/* "stretches" has two items for each: its last bit plus one, and a member's index or the kind of gap. */
static void write_lane(struct page *page, const struct dwarves_type *body, const struct lane *lane)
{
	static const char *const gaps[] = { [STRETCH_HOLE] = "hole",
					    [STRETCH_PADDING] = "padding",
					    [STRETCH_SPARE] = "spare",
					    [STRETCH_UNKNOWN] = "unknown" };
	struct out *out = &page->record.out;

	json_open_object(out, NULL);
	json_open_array(out, "members");
	for (size_t i = 0; i < lane->members.count; i++)
		write_member(page, body, lane->members.items[i]);
	json_close_array(out);
	json_open_array(out, "stretches");
	for (size_t i = 0; i < lane->stretches.count; i++) {
		const struct stretch *stretch = &lane->stretches.items[i];

		json_number(out, NULL, stretch->end);
		if (stretch->kind == STRETCH_MEMBER)
			json_number(out, NULL, stretch->member);
		else
			json_string(out, NULL, gaps[stretch->kind]);
	}
	json_close_array(out);
	if (lane->alternative && member_has(lane->alternative, DWARVES_MEMBER_VARIANT))
		write_variant(page, body, lane->alternative);
	json_close_object(out);
}

void page_layout(struct page *page, const struct dwarves_type *body)
{
	const struct dwarves_summary *summary = &body->layout->summary;
	struct out *out = &page->record.out;
	struct lane lane = { 0 };

	json_number_or_null(out, "size", body->key.size, !type_has(body, TRAIT_SIZE_UNKNOWN));
	number_if_any(out, "holes", summary->holes + summary->bit_holes);
	number_if_any(out, "holeBits", 8 * summary->hole_bytes + summary->hole_bits);
	number_if_any(out, "paddingBits", 8 * summary->padding + summary->bit_padding);
	number_if_any(out, "alternatives", type_has_alternatives(body));
	json_open_array(out, "lanes");
	while (lane_next(body, &lane))
		write_lane(page, body, &lane);
	check(page, !lane.failed);
	json_close_array(out);
}

static void write_enumerators(struct out *out, const struct dwarves_type *type)
{
	json_number(out, "size", type->key.size);
	json_open_array(out, "enumerators");
	for (uint32_t i = 0; i < type->key.enumerator_count; i++) {
		json_open_named(out, type->enumerators[i].name);
		write_value(out, &type->enumerators[i]);
		json_close_object(out);
	}
	json_close_array(out);
}

static void open_type(struct page *page, const struct dwarves_type *type)
{
	const struct dwarves_type *body = type_strip(type);
	const struct dwarves_position *position = type->listing ? &type->listing->position : NULL;
	struct out *out = &page->record.out;

	json_open_type(out, type);
	json_string(out, "keyword", type_keyword(&page->record, body));
	number_if_any(out, "typedef", type != body);
	number_if_any(out, "packed", body->layout && body->layout->verdict == VERDICT_PACKED);
	if (!body->layout || body->layout->verdict != VERDICT_INCOMPLETE)
		number_if_any(out, "alignment", type->alignment);
	if (position && position->file) {
		json_string(out, "file", position->file);
		number_if_any(out, "line", position->line);
	}
	if (body->layout)
		page_layout(page, body);
	else
		write_enumerators(out, body);
}

static bool is_sound(const struct page *page)
{
	return !page->error && !page->out.failure && !page->record.out.failure && !page->record.too_large;
}

static void write_types(struct page *page, const struct page_parts *parts)
{
	struct out *out = &page->record.out;

	/* Writing one type adds those that it refers to. */
	json_open_array(out, "types");
	json_null(out, NULL);
	for (size_t i = 0; i < page->types.count && is_sound(page); i++) {
		json_new_line(out);
		open_type(page, page->types.items[i]);
		if (parts->describe && layout_behind(page->types.items[i]))
			parts->describe(page, page->types.items[i]);
		json_close_object(out);
		page_commit(page);
	}
	json_close_array(out);
	json_open_array(out, "spellings");
	for (size_t i = 0; i < page->spellings.count && is_sound(page); i++) {
		json_new_line(out);
		print_declaration_json(&page->record,
				       &(struct declaration){ .type = page->spellings.items[i] });
		page_commit(page);
	}
	json_close_array(out);
	if (parts->append)
		parts->append(page, parts->model);
	json_close_object(out);
	out_char(out, '\n');
	page_commit(page);
}

struct dwarves_error *page_finish(struct page *page, const struct page_parts *parts)
{
	write_types(page, parts);
	out_format(&page->out, "</script>\n<script>\n\"use strict\";\n%s\n%s\n%s</script>\n</html>\n",
		   (const char *)page_shell_js, (const char *)page_layout_js, (const char *)parts->script);
	map_free(&page->numbers);
	map_free(&page->spelling_numbers);
	map_free(&page->marks);
	vector_free(&page->types);
	vector_free(&page->spellings);
	for (size_t i = 0; i < page->plans.count; i++)
		plan_free(page->plans.items[i]);
	vector_free(&page->plans);

	struct dwarves_error *later[] = { printer_finish(&page->record, NULL), out_finish(&page->out) };

	for (size_t i = 0; i < ARRAY_SIZE(later); i++) {
		if (page->error)
			error_free(later[i]);
		else
			page->error = later[i];
	}
	return page->error;
}
