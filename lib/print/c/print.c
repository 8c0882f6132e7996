/* The text of the declarations, once they are in order. */
#include <inttypes.h>

#include "print/c/source.h"
#include "print/declarator.h"
#include "print/text/text.h"

enum {
	TYPE_WIDTH = 26,
	COMMENT_COLUMN = 49,
	TAB_WIDTH = 8,
	MOST_UNNAMED_PADDING = 128, /* in bytes; a longer gap is an array */
};

#define FOR_CO_RE "#if defined(__clang__) && defined(__bpf__) && !defined(BPF_NO_PRESERVE_ACCESS_INDEX)\n"

/* A struct or union that is being printed. */
struct c_body {
	const struct c_type *type;
	unsigned level;
	uint64_t bit_offset; /* in the outermost */
};

static uint64_t print_body(struct c_source *source, struct c_body body);

static bool is_quiet(const struct c_source *source)
{
	return printer_wants(&source->printer, DWARVES_PRINT_QUIET);
}

static void print_attributes(struct out *out, bool packed, uint32_t aligned)
{
	if (packed)
		out_text(out, " __attribute__((__packed__))");
	if (aligned)
		out_format(out, " __attribute__((__aligned__(%" PRIu32 ")))", aligned);
}

static void print_enumerators(struct c_source *source, struct c_body body)
{
	struct out *out = &source->printer.out;

	for (uint32_t i = 0; i < body.type->spelled.key.enumerator_count; i++) {
		const struct dwarves_enumerator *each = &body.type->spelled.enumerators[i];

		out_repeat(out, '\t', body.level);
		out_name(out, each->name);
		out_text(out, " = ");
		if (each->is_negative && each->value == UINT64_C(1) << 63)
			out_text(out, "-9223372036854775807LL - 1");
		else
			out_enumerator_value(out, each);
		out_text(out, !each->is_negative && each->value >> 63 ? "ULL,\n" : ",\n");
	}
}

/*
 * Fill the bits from @from up to @to. No piece straddles a unit of its type, so each starts at once; and none
 * is more aligned than the struct, since on Arm it would pass that on.
 */
static void print_padding(struct c_source *source, struct c_body body, uint64_t from, uint64_t to)
{
	static const char *const types[] = { [1] = "char", [2] = "short", [4] = "int", [8] = "long long" };
	const struct dwarves_type *type = &body.type->spelled;
	uint64_t widest = min_u64(type->alignment, type->key.machine->pointer_size < 4 ? 2 : 8);
	struct out *out = &source->printer.out;

	while (from < to) {
		uint64_t bytes = (to - from) / 8, unit = 1;

		out_repeat(out, '\t', body.level);
		if (from % 8 == 0 && (bytes > MOST_UNNAMED_PADDING || type->key.kind == DWARVES_UNION)) {
			out_format(out, "unsigned char __dwarves_padding_%u[%" PRIu64 "];\n", ++source->pads,
				   bytes);
			from += 8 * bytes;
			continue;
		}
		while (unit < widest && round_up(from + 1, 8 * unit) < to)
			unit *= 2;

		uint64_t end = min_u64(to, round_up(from + 1, 8 * unit));

		out_format(out, "unsigned %s :%" PRIu64 ";\n", types[unit], end - from);
		from = end;
	}
}

/* A column of the outermost body. Inner ones give up what their tabs take. */
static uint64_t column_at(const struct c_source *source, unsigned level, unsigned column)
{
	return is_quiet(source) ? 0 : column - min_u64(column, (uint64_t)TAB_WIDTH * (level - 1));
}

/* Print a declaration without its semicolon. Returns the position after the tabs of its last line. */
static uint64_t print_whole(struct c_source *source, const struct declaration *declaration, unsigned level,
			    uint64_t bit_offset)
{
	struct printer *printer = &source->printer;
	struct specifier specifier = declaration_specifier(printer, declaration);
	uint64_t start = out_position(&printer->out);

	print_specifier(printer, &specifier);
	if (specifier.has_body)
		start = print_body(source, (struct c_body){ c_of(specifier.type), level + 1,
							    specifier.by_value ? bit_offset : 0 });
	print_declarator(printer, declaration,
			 specifier.has_body || !level ? 0 : start + column_at(source, level, TYPE_WIDTH) + 1);
	return start;
}

static void print_place(struct c_source *source, struct c_body body, const struct c_member *member,
			uint64_t line_start)
{
	struct out *out = &source->printer.out;
	bool is_hex = printer_wants(&source->printer, DWARVES_PRINT_HEX);
	uint64_t column = column_at(source, body.level, COMMENT_COLUMN),
		 size = member->type->spelled.key.size;
	uint64_t offset = member->field->bit_offset, unit = 8 * max_u64(size, 1);

	out_repeat(out, ' ', column - min_u64(column, out_position(out) - line_start + 1) + 1);
	if (member->field->flags & DWARVES_MEMBER_BITFIELD)
		out_format(out,
			   is_hex ? "/* %#5" PRIx64 ":%#2" PRIx64 " %#2" PRIx64 " */"
				  : "/* %5" PRIu64 ":%2" PRIu64 " %2" PRIu64 " */",
			   (body.bit_offset + offset - offset % unit) / 8, offset % unit, size);
	else
		out_format(out,
			   is_hex ? "/* %#5" PRIx64 " %#5" PRIx64 " */" : "/* %5" PRIu64 " %5" PRIu64 " */",
			   (body.bit_offset + offset) / 8, size);
}

/* C has [] only after a member with a name, at the very end of a struct that no other holds. */
static bool is_flexible(const struct c_type *holder, const struct c_member *member)
{
	bool follows_a_name = false;

	if (holder->is_held || holder->spelled.key.kind == DWARVES_UNION ||
	    member + 1 != holder->members + holder->member_count ||
	    holder->padding_from != 8 * holder->spelled.key.size)
		return false;
	for (const struct c_member *each = holder->members; each < member; each++)
		follows_a_name |= each->name != NULL;
	return follows_a_name && type_has(type_unqualified(member->field->type), TRAIT_NO_LENGTH);
}

static void print_member_as(struct c_source *source, struct c_body body, const struct c_member *member,
			    const char *name)
{
	const struct declaration declaration = { .type = &member->type->spelled,
						 .name = name,
						 .may_be_flexible = is_flexible(body.type, member) };
	struct out *out = &source->printer.out;

	out_repeat(out, '\t', body.level);

	uint64_t line_start =
		print_whole(source, &declaration, body.level, body.bit_offset + member->field->bit_offset);

	if (member->field->flags & DWARVES_MEMBER_BITFIELD)
		out_format(out, ":%u", member->field->bit_size);
	print_attributes(out, member->packed, member->aligned);
	out_char(out, ';');
	if (!is_quiet(source))
		print_place(source, body, member, line_start);
	out_char(out, '\n');
}

static bool is_keyword_since_c23(const char *name)
{
	return strcmp(name, "bool") == 0 || strcmp(name, "true") == 0 || strcmp(name, "false") == 0;
}

static void print_member(struct c_source *source, struct c_body body, const struct c_member *member)
{
	struct out *out = &source->printer.out;

	print_padding(source, body, member->padding_from, member->field->bit_offset);
	if (!member->name || !is_keyword_since_c23(member->name)) {
		print_member_as(source, body, member, member->name);
		return;
	}
	out_text(out, "#if __STDC_VERSION__ < 202311L\n");
	print_member_as(source, body, member, member->name);
	out_text(out, "#else\n");
	print_member_as(source, body, member, c_format(source, "%s___2", member->name));
	out_text(out, "#endif\n");
}

/* From the opening brace to the attributes. Returns the position of the closing one. */
static uint64_t print_body(struct c_source *source, struct c_body body)
{
	const struct c_type *type = body.type;
	struct out *out = &source->printer.out;
	uint64_t size = type->spelled.key.size;

	out_text(out, " {\n");
	print_enumerators(source, body);
	for (uint32_t i = 0; i < type->member_count && printer_step(&source->printer); i++)
		print_member(source, body, &type->members[i]);
	if (type->members && type->padding_from < 8 * size)
		print_padding(source, body, type->spelled.key.kind == DWARVES_UNION ? 0 : type->padding_from,
			      8 * size);
	if (type->members && body.level == 1 && !is_quiet(source))
		out_format(out, "\n\t/* size: %" PRIu64 " */\n", size);
	out_repeat(out, '\t', body.level - 1);

	uint64_t brace = out_position(out);

	out_char(out, '}');
	print_attributes(out, type->packed, type->aligned);
	if (type->mode)
		out_format(out, " __attribute__((__mode__(__%s__)))", type->mode);
	return brace;
}

/* The parameters that come from a C++ pack share a name. */
static bool repeats_a_name(const struct dwarves_function *function, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (function->parameter_names[i] == function->parameter_names[index])
			return true;
	return false;
}

static void print_function(struct c_source *source, const struct c_step *step)
{
	const struct dwarves_type *prototype = &step->type->spelled;
	uint32_t count = prototype->key.field_count;
	struct field *parameters =
		arena_copy(&source->arena, prototype->fields, (count + (size_t)1) * sizeof(*parameters));
	struct out *out = &source->printer.out;

	if (!parameters) {
		c_out_of_memory(source);
		return;
	}
	for (uint32_t i = 0; i < count; i++) {
		const char *name =
			i < step->function->parameter_count ? step->function->parameter_names[i] : NULL;

		if (name && c_is_identifier(name) && !repeats_a_name(step->function, i))
			parameters[i].name = c_local_name(source, name);
		else
			parameters[i].name = c_format(source, "__parameter_%" PRIu32, i + 1);
	}
	print_declaration(&source->printer,
			  &(struct declaration){
				  .type = prototype, .name = step->function_name, .parameters = parameters },
			  0);
	out_text(out, "\n{\n\t__builtin_trap();\n}\n");
}

static bool is_standard_atomic(const struct c_type *type)
{
	const struct dwarves_type *each = &type->spelled;

	if (each->key.kind != DWARVES_TYPEDEF || strncmp(each->key.name, "atomic_", strlen("atomic_")) != 0)
		return false;
	while (each->key.kind == DWARVES_TYPEDEF)
		each = each->key.target;
	return each->key.kind == DWARVES_ATOMIC || strcmp(type->spelled.key.name, "atomic_flag") == 0;
}

/* Whether it defines bool, or false and true, which are keywords since C23. */
static bool defines_booleans(const struct c_type *type)
{
	const struct dwarves_type *spelled = &type->spelled;

	if (spelled->key.kind == DWARVES_TYPEDEF)
		return strcmp(spelled->key.name, "bool") == 0 && spelled->key.size == 1;
	return !spelled->key.name && spelled->key.enumerator_count == 2 &&
	       strcmp(spelled->enumerators[0].name, "false") == 0;
}

static void print_definition(struct c_source *source, const struct c_step *step)
{
	const struct c_type *type = step->type;
	struct out *out = &source->printer.out;
	bool is_guarded = defines_booleans(type);

	if (!step->is_forward)
		text_position(&source->printer, type_position(type->source));
	out_text(out, is_guarded ? "#if __STDC_VERSION__ < 202311L\n" : "");
	if (type->spelled.key.kind == DWARVES_TYPEDEF) {
		out_text(out, "typedef ");
		print_whole(source,
			    &(struct declaration){ .type = type->spelled.key.target,
						   .name = type->spelled.key.name },
			    0, 0);
		print_attributes(out, false, type->aligned);
	} else {
		print_specifier(&source->printer, &(struct specifier){ .type = &type->spelled });
		if (!step->is_forward)
			print_body(source, (struct c_body){ type, 1, 0 });
	}
	out_text(out, is_guarded ? ";\n#endif\n" : ";\n");
}

static bool takes_one_line(const struct c_step *step)
{
	const struct c_type *type = step->type;

	if (step->function || type->spelled.key.kind != DWARVES_TYPEDEF)
		return step->is_forward;
	do
		type = c_target(type);
	while (!type->spelled.key.name && type->spelled.key.target);
	return !c_is_inline(type);
}

static void print_steps(struct c_source *source)
{
	bool is_first = true, was_short = false;

	for (size_t i = 0; i < source->steps.count && printer_step(&source->printer); i++) {
		const struct c_step *step = &source->steps.items[i];

		if ((c_is_inline(step->type) && step->type->uses) ||
		    ((source->opts.flags & DWARVES_EMIT_NO_ATOMIC_TYPEDEFS) &&
		     is_standard_atomic(step->type)))
			continue;
		if (!is_first && !(was_short && takes_one_line(step)))
			out_char(&source->printer.out, '\n');
		is_first = false;
		was_short = takes_one_line(step);
		source->pads = 0;
		printer_next_layout(&source->printer);
		(step->function ? print_function : print_definition)(source, step);
	}
}

/* An enum without a tag gets one if it is used twice, since its constants can be defined only once. */
static void tag_shared_enums(struct c_source *source)
{
	for (size_t i = 0; i < source->steps.count; i++) {
		struct c_type *type = source->steps.items[i].type;

		if (c_is_inline(type) && type->uses > 1)
			type->spelled.key.name = c_claim_name(
				source, C_TAGS,
				c_format(source, "__enum_%s", type->spelled.enumerators[0].name));
	}
}

void c_print(struct c_source *source)
{
	struct out *out = &source->printer.out;
	bool is_vmlinux_h = source->opts.flags & DWARVES_EMIT_VMLINUX_H;

	tag_shared_enums(source);
	if (is_vmlinux_h)
		out_text(out, "#ifndef __VMLINUX_H__\n#define __VMLINUX_H__\n\n" FOR_CO_RE
			      "#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to "
			      "= record)\n"
			      "#endif\n\n");
	c_print_undefs(source);
	print_steps(source);
	if (is_vmlinux_h)
		out_text(out, "\n" FOR_CO_RE
			      "#pragma clang attribute pop\n#endif\n\n#endif /* __VMLINUX_H__ */\n");
}
