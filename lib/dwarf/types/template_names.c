#include "dwarf/types/template_names.h"

#include <inttypes.h>

#include "base/cxx_name.h"
#include "base/out.h"
#include "dwarf/types/types.h"

/* Each level of `Pair<T, T>` doubles a name. Past this length, the rest is replaced with its hash. */
#define LONGEST_NAME (1 << 16)

static bool is_derived(const struct dwarves_type *type)
{
	unsigned kind = type->key.kind;

	return kind_is_pointer(kind) || kind_wraps_target(kind) || kind == DWARVES_FUNCTION;
}

static bool needs_parentheses(const struct dwarves_type *pointer)
{
	unsigned kind = type_strip(pointer->key.target)->key.kind;

	return kind == DWARVES_FUNCTION || kind == DWARVES_ARRAY;
}

static void space_after_word(struct out *out)
{
	if (is_word_character(out_last(out)) || out_last(out) == '>' || out_last(out) == ')')
		out_char(out, ' ');
}

static void write_qualifiers(struct out *out, unsigned qualifiers)
{
	static const char *const words[] = { "const", "volatile", "__restrict" };

	for (unsigned kind = DWARVES_CONST; kind <= DWARVES_RESTRICT; kind++) {
		if (qualifiers & 1U << kind) {
			space_after_word(out);
			out_text(out, words[kind - DWARVES_CONST]);
		}
	}
}

static void write_scope(struct out *out, const struct scope *scope)
{
	if (!scope || scope->kind == SCOPE_FUNCTION)
		return;
	write_scope(out, scope->parent);
	out_text(out, scope->name);
	out_text(out, "::");
}

static void write_name(struct out *out, const struct dwarves_type *type)
{
	const char *name = type->key.name ?: "void";

	write_scope(out, type->key.scope);
	out_text(out, strcmp(name, "decltype(nullptr)") == 0 ? "std::nullptr_t" : name);
}

/* What would stand to the left of a declared name: `const int (*` of `const int (*)[4]`. */
static void write_left(struct out *out, const struct dwarves_type *type, unsigned qualifiers)
{
	unsigned kind = type->key.kind;

	if (!is_derived(type)) {
		write_qualifiers(out, qualifiers);
		if (qualifiers)
			out_char(out, ' ');
		write_name(out, type);
		return;
	}
	if (kind_wraps_target(kind)) {
		write_left(out, type->key.target, qualifiers | (kind_is_qualifier(kind) ? 1U << kind : 0));
		return;
	}
	write_left(out, type->key.target, 0);
	space_after_word(out);
	if (kind == DWARVES_FUNCTION)
		return;
	if (needs_parentheses(type))
		out_char(out, '(');
	if (kind == DWARVES_MEMBER_POINTER) {
		write_name(out, type->fields[0].type);
		out_text(out, "::");
	}
	out_text(out, kind == DWARVES_RVALUE_REFERENCE ? "&&" : kind == DWARVES_REFERENCE ? "&" : "*");
	write_qualifiers(out, qualifiers);
}

static void write_type(struct out *out, const struct dwarves_type *type);

static void write_parameters(struct out *out, const struct dwarves_type *function)
{
	uint32_t count = function->key.field_count;
	uint32_t first = count && (function->fields[0].flags & FIELD_ARTIFICIAL);

	out_char(out, '(');
	for (uint32_t i = first; i < count && out->length < LONGEST_NAME; i++) {
		out_text(out, i > first ? ", " : "");
		write_type(out, function->fields[i].type);
	}
	if (type_has(function, TRAIT_VARIADIC))
		out_text(out, count > first ? ", ..." : "...");
	out_char(out, ')');

	/* What `this` points to says whether a method is const. */
	const struct dwarves_type *object = first ? type_strip(function->fields[0].type)->key.target : NULL;

	for (; object && kind_is_qualifier(object->key.kind); object = object->key.target)
		write_qualifiers(out, 1U << object->key.kind);
}

static void write_type(struct out *out, const struct dwarves_type *type)
{
	write_left(out, type, 0);
	for (; is_derived(type); type = type->key.target) {
		if (type->key.kind == DWARVES_FUNCTION)
			write_parameters(out, type);
		else if (type->key.kind == DWARVES_ARRAY && type_has(type, TRAIT_NO_LENGTH))
			out_text(out, "[]");
		else if (type->key.kind == DWARVES_ARRAY)
			out_format(out, "[%" PRIu64 "]", type->key.length);
		else if (kind_is_pointer(type->key.kind) && needs_parentheses(type))
			out_char(out, ')');
	}
}

static void write_character(struct out *out, uint64_t value)
{
	static const char values[] = "\\'\a\b\f\n\r\t\v", letters[] = "\\'abfnrtv";
	const char *escaped = value && value < 0x80 ? strchr(values, (int)value) : NULL;

	if (escaped)
		out_format(out, "'\\%c'", letters[escaped - values]);
	else if (value >= ' ' && value <= '~')
		out_format(out, "'%c'", (int)value);
	else if (value <= 0xff)
		out_format(out, "'\\x%02" PRIx64 "'", value);
	else
		out_format(out, value <= 0xffff ? "'\\u%04" PRIx64 "'" : "'\\U%08" PRIx64 "'", value);
}

static void write_number(struct out *out, struct value value)
{
	out_format(out, value.class == VALUE_SIGNED ? "%" PRId64 : "%" PRIu64, value.number);
}

/* Before version 15, clang names the enumerator if there is one. False if there is none. */
static bool write_enumerator(struct out *out, const struct dwarves_type *type, struct value value)
{
	for (uint32_t i = 0; i < type->key.enumerator_count; i++) {
		if (type->enumerators[i].value != value.number)
			continue;
		if (type_has(type, TRAIT_ENUM_CLASS)) {
			write_name(out, type);
			out_text(out, "::");
		} else {
			write_scope(out, type->key.scope);
		}
		out_text(out, type->enumerators[i].name);
		return true;
	}
	return false;
}

static void write_value(struct out *out, const struct dwarves_type *type, struct value value)
{
	static const struct literal {
		const char *type, *prefix, *suffix; /* without a suffix, it is a character */
	} literals[] = {
		{ .type = "int", .prefix = "", .suffix = "" },
		{ .type = "unsigned int", .prefix = "", .suffix = "U" },
		{ .type = "long", .prefix = "", .suffix = "L" },
		{ .type = "unsigned long", .prefix = "", .suffix = "UL" },
		{ .type = "long long", .prefix = "", .suffix = "LL" },
		{ .type = "unsigned long long", .prefix = "", .suffix = "ULL" },
		{ .type = "char", .prefix = "" },
		{ .type = "signed char", .prefix = "(signed char)" },
		{ .type = "unsigned char", .prefix = "(unsigned char)" },
		{ .type = "wchar_t", .prefix = "L" },
		{ .type = "char8_t", .prefix = "u8" },
		{ .type = "char16_t", .prefix = "u" },
		{ .type = "char32_t", .prefix = "U" },
	};

	if (type->key.encoding == DW_ATE_boolean && type->key.kind == DWARVES_BASE) {
		out_text(out, value.number ? "true" : "false");
		return;
	}
	for (size_t i = 0; type->key.name && i < ARRAY_SIZE(literals); i++) {
		if (strcmp(type->key.name, literals[i].type) != 0)
			continue;
		out_text(out, literals[i].prefix);
		if (literals[i].suffix)
			write_number(out, value);
		else
			write_character(out, type->key.size == 1 ? value.number & 0xff : value.number);
		out_text(out, literals[i].suffix ?: "");
		return;
	}
	out_char(out, '(');
	write_type(out, type);
	out_char(out, ')');
	write_number(out, value);
}

static void write_argument(struct reader *reader, struct view *view, const struct die *parameter,
			   struct out *out)
{
	unsigned tag = parameter->abbrev->tag;

	if (tag == DW_TAG_GNU_template_template_param) {
		out_text(out, die_string(&view->scanner, parameter, AT_GNU_template_name) ?: "?");
		return;
	}

	const struct dwarves_type *type = resolve_type_of(reader, view, parameter, BY_NAME);
	struct value value = die_value(&view->scanner, parameter, AT_const_value);

	if (!type)
		return;
	if (tag == DW_TAG_template_type_parameter) {
		write_type(out, type);
		return;
	}
	if (type_strip(type)->key.kind == DWARVES_ENUM && view->dialect.clang_version < 15) {
		const struct dwarves_type *whole = resolve_type_of(reader, view, parameter, BY_VALUE);

		if (!whole || write_enumerator(out, type_strip(whole), value))
			return;
	}
	write_value(out, type_strip(type), value);
}

/* Returns whether @parent has any template parameter, be it an empty pack. */
static bool write_arguments(struct reader *reader, struct view *view, const struct die *parent,
			    struct out *out)
{
	struct children children;
	bool has_any = false;

	for (children_start(&children, parent); children_next(reader, view, &children);) {
		const struct die *child = &children.die;

		if (!tag_is_template_parameter(child->abbrev->tag))
			continue;
		has_any = true;
		if (child->abbrev->tag != DW_TAG_GNU_template_parameter_pack) {
			out_text(out, out->length ? ", " : "");
			write_argument(reader, view, child, out);
		} else if (reader_descend(reader, view, child->offset)) {
			write_arguments(reader, view, child, out);
			reader_ascend(reader);
		}
	}
	return has_any;
}

static const char *join(struct reader *reader, const char *name, struct out *arguments)
{
	const char *text = out_peek(arguments);
	struct out out = { 0 };

	out_format(&out, "%s<%.*s", name, LONGEST_NAME, text);
	if (arguments->length > LONGEST_NAME)
		out_format(&out, "...%016" PRIx64, identity_of(text, strlen(text), 0).low);
	out_text(&out, out_last(&out) == '>' ? " >" : ">");
	text = out_peek(&out);
	text = out.failure || arguments->failure ? NULL : model_string(reader->model, text, out.length);
	error_free(out_finish(&out));
	return text ?: reader_out_of_memory(reader);
}

/* -gsimple-template-names=mangled, which is for testing tools, writes `_STN|Box|<int>`; clang 14,
 * `_STNBox|<int>`. */
static const char *unmangle(struct reader *reader, const char *name)
{
	const char *stem = name + strlen("_STN") + (name[strlen("_STN")] == '|'), *bar = strstr(stem, "|<");
	struct out out = { 0 };

	if (!bar)
		return name;
	out_format(&out, "%.*s%s", (int)(bar - stem), stem, bar + 1);
	name = out_peek(&out);
	name = out.failure ? NULL : model_string(reader->model, name, out.length);
	error_free(out_finish(&out));
	return name ?: reader_out_of_memory(reader);
}

const char *template_name_rebuild(struct reader *reader, struct view *view, const struct die *die,
				  const char *name)
{
	/* Only the definition of a function has other children before its template parameters. */
	bool has_them_first = die->abbrev->tag != DW_TAG_subprogram || die_has(die, AT_declaration);
	struct out arguments = { 0 };
	struct die first;

	if (name_flags(name) & NAME_HAS_ARGUMENTS)
		return strncmp(name, "_STN", strlen("_STN")) == 0 ? unmangle(reader, name) : name;
	if (has_them_first && !(die_read(&view->scanner, die->next, &first) && first.abbrev &&
				tag_is_template_parameter(first.abbrev->tag)))
		return name;
	if (!reader_descend(reader, view, die->offset))
		return NULL;
	if (write_arguments(reader, view, die, &arguments) && !reader->error)
		name = join(reader, name, &arguments);
	reader_ascend(reader);
	error_free(out_finish(&arguments));
	return reader->error ? NULL : name;
}

/* g++ marks default arguments, and so does clang++; before version 16, only types that depend on no other
 * argument. */
void template_defaults_read(struct reader *reader, struct view *view, const struct die *die,
			    struct dwarves_type *type)
{
	struct children children;
	uint32_t count = 0, given = 0;

	if (!(view->dialect.notes & NOTE_CXX) || !(name_flags(type->key.name) & NAME_HAS_ARGUMENTS))
		return;
	for (children_start(&children, die); children_next(reader, view, &children);) {
		const struct die *child = &children.die;

		if (child->abbrev->tag == DW_TAG_GNU_template_parameter_pack)
			return;
		count += tag_is_template_parameter(child->abbrev->tag);
		if (tag_is_template_parameter(child->abbrev->tag) &&
		    !die_flag(&view->scanner, child, AT_default_value))
			given = count;
	}

	/* g++ 12 leaves out the parameters that have no name. */
	struct words name = words_of(type->key.name);
	uint32_t written = 0;

	for (name.start = cxx_name_stem(name).end, name.end--; name.start < name.end; written++) {
		name.start++;
		name.start = cxx_name_find(name, ",");
	}
	if (given == count || count != written || count >= UINT16_MAX)
		return;

	/* Units differ in which arguments they spelled out. The least counts, whichever comes first. */
	uint16_t known = __atomic_load_n(&type->given_arguments, __ATOMIC_RELAXED);

	while ((!known || known > given + 1) &&
	       !__atomic_compare_exchange_n(&type->given_arguments, &known, given + 1, true, __ATOMIC_RELAXED,
					    __ATOMIC_RELAXED))
		;
}
