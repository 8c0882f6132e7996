#include "print/text/text.h"

#include <errno.h>
#include <inttypes.h>

#include "layout/holes.h"
#include "model/binding.h"
#include "print/declarator.h"
#include "print/text/body.h"
#include "print/text/byte_map.h"

/* The columns of the established suite, which scripts and eyes are used to. */
enum {
	NAME_WIDTH = 23,
	UNION_NARROWING = 2,
	EXPANSION_WIDENING = 32,
	TAB_WIDTH = 8,
	ACCESS_FLAGS = DWARVES_MEMBER_PRIVATE | DWARVES_MEMBER_PROTECTED,
};

static void print_members(struct body *body);

/* @column is for the outermost body. Inner ones give up what their tabs take, so that comments line up. */
static unsigned at_level(const struct body *body, unsigned column)
{
	return column - min_u64(column, (uint64_t)TAB_WIDTH * (body->level - 1));
}

static void print_aligned(struct printer *printer, uint64_t alignment)
{
	if (alignment && !printer_wants(printer, DWARVES_PRINT_NO_ALIGNED))
		out_format(&printer->out, " __attribute__((__aligned__(%" PRIu64 ")))", alignment);
}

static void print_packed(struct printer *printer, bool is_packed)
{
	if (is_packed && !printer_wants(printer, DWARVES_PRINT_NO_PACKED))
		out_text(&printer->out, " __attribute__((__packed__))");
}

static void close_brace(struct body *body)
{
	struct out *out = &body->printer->out;

	out_repeat(out, '\t', body->level - 1);
	body->last_line = out_position(out);
	out_char(out, '}');
}

static void print_enum(struct body *body)
{
	struct printer *printer = body->printer;
	const struct dwarves_type *type = body->type;
	bool is_int_sized = type->key.size == (type->key.machine->pointer_size < 4 ? 2 : 4);
	bool names_its_type = !is_int_sized && type->key.target &&
			      ((type->notes & NOTE_CXX) || type_has(type, TRAIT_FOREIGN));
	struct out *out = &printer->out;
	size_t width = 0;

	if (names_its_type) {
		out_text(out, " : ");
		print_declaration(printer, &(struct declaration){ .type = type->key.target }, 0);
	}
	out_text(out, " {\n");
	for (uint32_t i = 0; i < type->key.enumerator_count; i++)
		width = max_u64(width, strlen(type->enumerators[i].name));
	for (uint32_t i = 0; i < type->key.enumerator_count && printer_step(printer); i++) {
		body_indent(body);
		out_name(out, type->enumerators[i].name);
		out_repeat(out, ' ', width - strlen(type->enumerators[i].name));
		out_text(out, " = ");
		out_enumerator_value(out, &type->enumerators[i]);
		out_text(out, ",\n");
	}
	close_brace(body);
	print_packed(printer, !is_int_sized && !names_its_type && !type_has(type, TRAIT_FOREIGN));
}

static const char *access_word(unsigned flags)
{
	return flags & DWARVES_MEMBER_PRIVATE	  ? "private"
	       : flags & DWARVES_MEMBER_PROTECTED ? "protected"
						  : "public";
}

static void print_bases(struct printer *printer, const struct dwarves_type *type)
{
	const char *separator = " : ";

	for (uint32_t i = 0; i < type->key.field_count; i++) {
		const struct field *field = &type->fields[i];

		if (!(field->flags & DWARVES_MEMBER_BASE))
			continue;
		out_text(&printer->out, separator);
		out_text(&printer->out, field->flags & DWARVES_MEMBER_VIRTUAL ? "virtual " : "");
		out_text(&printer->out, access_word(field->flags));
		out_char(&printer->out, ' ');
		out_qualified_name(&printer->out, type_unqualified(field->type));
		separator = ", ";
	}
}

/* From just after the name of a struct, class, union or enum to its closing brace and attributes. */
static void print_braces(struct body *body, bool has_footer)
{
	struct printer *printer = body->printer;
	const struct dwarves_type *type = body->type;

	if (!body->layout) {
		print_enum(body);
		return;
	}
	print_bases(printer, type);
	out_text(&printer->out, " {\n");
	printer->depth++;
	print_members(body);
	printer->depth--;
	if (has_footer && type->key.kind != DWARVES_UNION && !body_is_quiet(body)) {
		out_char(&printer->out, '\n');
		footer_print(body);
	}
	close_brace(body);
	print_packed(printer, body->layout->verdict == VERDICT_PACKED);
	if (!type_has(type, TRAIT_FOREIGN))
		print_aligned(printer, type->key.alignment);
}

static void print_figure(struct printer *printer, uint64_t value, unsigned width, bool is_known)
{
	if (!is_known)
		out_format(&printer->out, "%*s", width, "?");
	else if (printer_wants(printer, DWARVES_PRINT_HEX))
		out_format(&printer->out, "%#*" PRIx64, width, value);
	else
		out_decimal(&printer->out, value, width);
}

static bool shows_as_bitfield(const struct printer *printer, const struct member *member)
{
	return member_has(member, DWARVES_MEMBER_BITFIELD) &&
	       !(printer_wants(printer, DWARVES_PRINT_PLAIN_FULL_BITFIELDS) &&
		 member->info.bit_size == 8 * member->info.type->key.size &&
		 member->info.bit_offset == 8 * member_unit_offset(member));
}

/* End a member's line with its place. @line_start is past the tabs; @is_aligned puts the comment in its
 * column. */
static void print_place(struct body *body, const struct member *member, uint64_t line_start, bool is_aligned)
{
	struct printer *printer = body->printer;
	struct out *out = &printer->out;
	uint64_t base = printer_wants(printer, DWARVES_PRINT_RELATIVE_OFFSETS) ? 0 : body->offset;
	uint64_t column = is_aligned ? at_level(body, body->comment_column) : 0;

	if (body_is_quiet(body)) {
		out_char(out, '\n');
		return;
	}
	out_repeat(out, ' ', column - min_u64(column, out_position(out) - line_start + 1) + 1);
	out_text(out, "/* ");
	if (shows_as_bitfield(printer, member)) {
		uint64_t unit = member_unit_offset(member);

		print_figure(printer, base + unit, 5, !member_has(member, DWARVES_MEMBER_OFFSET_UNKNOWN));
		out_char(out, ':');
		print_figure(printer, member->info.bit_offset - 8 * unit, 2, true);
		out_char(out, ' ');
		print_figure(printer, member->info.type->key.size, 2,
			     !type_has(member->info.type, TRAIT_SIZE_UNKNOWN));
	} else {
		print_figure(printer, base + member->info.bit_offset / 8, 5,
			     !member_has(member, DWARVES_MEMBER_OFFSET_UNKNOWN));
		out_char(out, ' ');
		print_figure(printer, member->info.bit_size / 8, 5,
			     !member_has(member, DWARVES_MEMBER_SIZE_UNKNOWN));
	}
	out_text(out, " */\n");
}

/* Print a member's type in full. Returns the position after the tabs of its last line. */
static uint64_t print_inner(struct body *body, const struct member *member, const struct specifier *specifier)
{
	bool is_here = specifier->by_value && !member_has(member, DWARVES_MEMBER_OFFSET_UNKNOWN);
	bool is_variant = variant_payload(body->type, member);
	struct body inner = {
		.printer = body->printer,
		.type = specifier->type,
		.layout = specifier->type->layout,
		.units = specifier->units,
		.level = body->level + 1,
		.comment_column = body->comment_column,
		.offset = !is_here ? 0 : body->offset + (is_variant ? 0 : member->info.bit_offset / 8),
		.cacheline = body->cacheline,
		.shows_cachelines = is_here && body->shows_cachelines,
		.is_base = member_has(member, DWARVES_MEMBER_BASE),
		.variant = is_variant ? member : NULL,
	};

	print_braces(&inner, false);
	body->cacheline = inner.cacheline;
	return inner.last_line;
}

static const char *role_name(const struct member *member)
{
	if (member_has(member, DWARVES_MEMBER_BASE))
		return member_has(member, DWARVES_MEMBER_VIRTUAL) ? "<virtual ancestor>" : "<ancestor>";
	return member_has(member, DWARVES_MEMBER_DISCRIMINANT) ? "<discriminant>" : NULL;
}

static void print_variant(struct body *body, const struct member *member)
{
	struct out *out = &body->printer->out;
	const struct dwarves_enumerator *value = type_variant_value(body->type, member->info.name);

	if (!body_is_quiet(body)) {
		body_indent(body);
		out_text(out, "/* variant ");
		out_name(out, member->info.name ?: "");
		if (value) {
			out_text(out, " = ");
			out_enumerator_value(out, value);
		}
		out_text(out, ": ");
		out_count(out, holes_unused_in_variant(body->type, member), "byte");
		out_text(out, " unused */\n");
	}
	body_indent(body);
	out_text(out, "struct");

	uint64_t line_start = print_inner(
		body, member,
		&(struct specifier){ .type = member->info.type, .by_value = true, .units = body->units });

	out_char(out, ' ');
	out_name(out, member->info.name ?: "");
	out_char(out, ';');
	print_place(body, member, line_start, true);
}

static void print_member_attributes(struct printer *printer, const struct member *member)
{
	if (shows_as_bitfield(printer, member)) {
		out_char(&printer->out, ':');
		out_decimal(&printer->out, member->info.bit_size, 0);
	}
	/* Seen through, a typedef no longer lowers the alignment, and an attribute alone cannot. */
	bool is_lowered = printer_wants(printer, DWARVES_PRINT_EXPAND_TYPES) &&
			  member_has(member, DWARVES_MEMBER_FORCED_ALIGNMENT) &&
			  member->info.alignment < type_element(member->info.type)->alignment;

	print_packed(printer, member->packed || is_lowered);
	if (member_has(member, DWARVES_MEMBER_ASSUMED_ALIGNMENT))
		print_aligned(printer, member->info.alignment);
	else if (member_has(member, DWARVES_MEMBER_FORCED_ALIGNMENT))
		print_aligned(printer, member->recorded_alignment);
}

static void print_member(struct body *body, const struct member *member)
{
	struct printer *printer = body->printer;
	struct out *out = &printer->out;
	const struct declaration declaration = {
		.type = member->info.type,
		.name = member->info.name ?: role_name(member),
		.holder = body->type,
		.units = body->units,
		.expand = true,
		.may_be_flexible = body->type->key.kind != DWARVES_UNION && member != body->layout->members &&
				   member + 1 == body->layout->members + body->layout->count,
	};
	struct specifier specifier = declaration_specifier(printer, &declaration);
	bool is_comment = member_has(member, DWARVES_MEMBER_BASE) && !specifier.has_body;

	if (specifier.is_ambiguous && !body_is_quiet(body)) {
		body_indent(body);
		out_text(out, "/* not expanded: there are several definitions of ");
		out_qualified_name(out, specifier.type);
		out_text(out, " */\n");
	}
	body_indent(body);

	uint64_t line_start = out_position(out), name_position = 0;

	if (member_has(member, DWARVES_MEMBER_NO_UNIQUE_ADDRESS))
		out_text(out, "[[no_unique_address]] ");
	if (is_comment)
		out_text(out, "/* ");
	else if (!body_is_quiet(body))
		print_expanded_typedefs(printer, &declaration);
	if (!specifier.has_body)
		name_position = out_position(out) + at_level(body, printer->opts.type_width) + 1;
	print_specifier(printer, &specifier);
	if (specifier.has_body)
		line_start = print_inner(body, member, &specifier);
	print_declarator(printer, &declaration, name_position);
	print_member_attributes(printer, member);
	out_text(out, is_comment ? "; */" : ";");
	print_place(body, member, line_start, !specifier.has_body || !specifier.type->key.name);
}

static void change_access(struct body *body, unsigned access)
{
	if (access == body->access || !(body->type->notes & NOTE_CXX))
		return;
	body->access = access;
	out_repeat(&body->printer->out, '\t', body->level - 1);
	out_text(&body->printer->out, access_word(access));
	out_text(&body->printer->out, ":\n");
}

/* Print the methods and static members that come before the member at @index. Returns the first of the rest.
 */
static const struct class_item *print_items(struct body *body, const struct class_item *item, uint32_t index)
{
	struct printer *printer = body->printer;

	for (; item && item->fields_before <= index && printer_step(printer); item = item->next) {
		bool is_data = item->flags & ITEM_STATIC_DATA;
		bool is_static = class_item_is_static(item);

		change_access(body, item->access);
		body_indent(body);
		out_text(&printer->out, is_static ? "static " : item->flags & ITEM_VIRTUAL ? "virtual " : "");
		print_declaration(
			printer, &(struct declaration){ .type = item->type, .name = item->name },
			is_data ? at_level(body, printer->opts.type_width -
							 min_u64(printer->opts.type_width, strlen("static ")))
				: 0);
		out_text(&printer->out, item->flags & ITEM_PURE ? " = 0;\n" : ";\n");
	}
	return item;
}

static void print_vtable(struct body *body, const struct class_item *items)
{
	struct out *out = &body->printer->out;
	uint64_t count = 0;

	for (const struct class_item *item = items; item; item = item->next)
		count += (item->flags & ITEM_HAS_SLOT) != 0;
	if (!count || body_is_quiet(body))
		return;
	out_format(out, "\n\t/* vtable has %" PRIu64 " entries: {\n", count);
	for (const struct class_item *item = items; item; item = item->next) {
		if (item->flags & ITEM_HAS_SLOT) {
			out_format(out, "\t   [%" PRIu32 "] = ", item->vtable_slot);
			out_name(out, item->name);
			out_text(out, "(),\n");
		}
	}
	out_text(out, "\t} */\n");
}

static void print_members(struct body *body)
{
	const struct listing *listing = body->level == 1 ? body->type->listing : NULL;
	const struct class_item *items = listing ? listing->items : NULL, *item = items;
	uint32_t count = body->is_base ? body->layout->data_end : body->layout->count;
	uint64_t first_cacheline = body->cacheline, last_cacheline = body->cacheline;

	body->access =
		strcmp(type_keyword(body->printer, body->type), "class") == 0 ? DWARVES_MEMBER_PRIVATE : 0;
	for (uint32_t i = 0; i < count && printer_step(body->printer); i++) {
		const struct member *member = &body->layout->members[i];

		notes_between(body, i);
		item = print_items(body, item, i);
		/* Alternatives each cross the cachelines anew. */
		if (body->type->key.kind == DWARVES_UNION || member_has(member, DWARVES_MEMBER_VARIANT))
			body->cacheline = first_cacheline;
		if (!member_has(member, DWARVES_MEMBER_BASE | DWARVES_MEMBER_VTABLE_POINTER))
			change_access(body, member->info.flags & ACCESS_FLAGS);
		if (variant_payload(body->type, member)) {
			print_variant(body, member);
		} else {
			notes_cacheline(body, member);
			print_member(body, member);
		}
		last_cacheline = max_u64(last_cacheline, body->cacheline);
	}
	body->cacheline = last_cacheline;
	if (count == body->layout->count)
		notes_between(body, count);
	print_items(body, item, UINT32_MAX);
	print_vtable(body, items);
}

static void print_outermost(struct printer *printer, const struct specifier *specifier)
{
	const struct dwarves_type *type = specifier->type;
	struct body body = {
		.printer = printer,
		.type = type,
		.layout = type->layout,
		.units = specifier->units,
		.level = 1,
		.comment_column =
			printer->opts.type_width + NAME_WIDTH -
			(type->key.kind == DWARVES_UNION ? UNION_NARROWING : 0) +
			(printer_wants(printer, DWARVES_PRINT_EXPAND_TYPES) ? EXPANSION_WIDENING : 0),
		.shows_cachelines = true,
	};

	if (!map_put(&printer->expanded, (uintptr_t)(specifier->body ?: type), type))
		printer->out.failure = ENOMEM;
	print_specifier(printer, specifier);
	print_braces(&body, true);
}

static void print_typedef(struct printer *printer, const struct binding *subject,
			  const struct dwarves_type *body)
{
	const struct dwarves_type *type = subject->type;
	struct out name = { 0 };

	out_qualified_name(&name, type);

	const struct declaration declaration = {
		.type = type->key.target, .name = out_peek(&name), .units = subject->units, .expand = true
	};
	struct specifier specifier = declaration_specifier(printer, &declaration);

	if (name.failure)
		printer->out.failure = ENOMEM;
	out_text(&printer->out, "typedef ");
	if (body)
		specifier = (struct specifier){ .type = body,
						.qualifiers = specifier.qualifiers,
						.by_value = true,
						.has_body = true,
						.units = subject->units };
	if (specifier.has_body)
		print_outermost(printer, &specifier);
	else
		print_specifier(printer, &specifier);
	print_declarator(printer, &declaration, 0);
	if (type->key.alignment != type->key.target->key.alignment && !type_has(type, TRAIT_FOREIGN))
		print_aligned(printer, type->key.alignment);
	error_free(out_finish(&name));
}

void text_position(struct printer *printer, const struct dwarves_position *position)
{
	struct out *out = &printer->out;

	if (!position || !printer_wants(printer, DWARVES_PRINT_POSITION))
		return;
	out_text(out, "/* Used at: ");
	out_name(out, position->unit);
	out_format(out, " */\n/* <%" PRIx64 "> ", position->entry_offset);
	out_name(out, position->file ? position->file : "(unknown)");
	out_format(out, ":%" PRIu64 " */\n", position->line);
}

static void print_binding(struct printer *printer, const struct binding *subject,
			  const struct dwarves_type *body)
{
	const struct dwarves_type *type = subject->type;
	const struct specifier whole = {
		.type = body ?: type,
		.has_body = true,
		.units = subject->units,
		.body = bindings_of(type) && bindings_of(type)->next ? subject : NULL,
	};

	if (type->key.kind == DWARVES_TYPEDEF)
		print_typedef(printer, subject, body);
	else if (kind_is_tagged(type->key.kind) && !type_has(type, TRAIT_DECLARATION))
		print_outermost(printer, &whole);
	else
		print_declaration(printer, &(struct declaration){ .type = type }, 0);
	out_char(&printer->out, ';');
	if (type->key.kind == DWARVES_BASE && !printer_wants(printer, DWARVES_PRINT_QUIET))
		out_format(&printer->out, " /* size: %" PRIu64 " */", type->key.size);
}

void text_type(struct printer *printer, const struct dwarves_type *type, const struct dwarves_type *body)
{
	const struct binding only = { .type = type, .units = type->listing ? type->listing->units : NULL };
	bool shows_targets = printer_wants(printer, DWARVES_PRINT_EXPAND_POINTERS) && !body;

	printer_next_layout(printer);
	if (printer_wants(printer, DWARVES_PRINT_MAP) && layout_behind(type)) {
		byte_map_print(printer, type, body ?: type_strip(type));
		return;
	}
	/* Where units disagree on what its pointers lead to, it is shown as each of them has it. */
	for (const struct binding *each = (shows_targets ? bindings_of(type) : NULL) ?: &only; each;
	     each = each->next) {
		print_binding(printer, each, body);
		if (each->next) {
			out_text(&printer->out, "\n\n");
			map_free(&printer->expanded);
		}
	}
}
