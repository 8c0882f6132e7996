/* [NAME=]EXPRESSION[:TYPE][@user]. An expression is one of C, or a fetch as tracefs writes it. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "base/cxx_name.h"
#include "base/path.h"
#include "probe/spec.h"

enum {
	DEEPEST_NESTING = 32
};

struct parser {
	const char *at;
	struct arena *arena;
	struct argument_spec *spec;
	const struct access_spec **last_link;
	const char *last_name; /* of the variable or a member */
	unsigned depth;
	struct dwarves_error *error;
};

static bool fail(struct parser *parser, const char *expected)
{
	if (!parser->error && *parser->at)
		parser->error = error_with_code(DWARVES_ERROR_BAD_ARGUMENT, "expected %s at '%s'", expected,
						parser->at);
	else if (!parser->error)
		parser->error =
			error_with_code(DWARVES_ERROR_BAD_ARGUMENT, "expected %s at the end", expected);
	return false;
}

static bool has_memory(struct parser *parser, const void *allocation)
{
	if (!allocation && !parser->error)
		parser->error = error_no_memory();
	return allocation;
}

static bool take(struct parser *parser, const char *text)
{
	bool is_next = strncmp(parser->at, text, strlen(text)) == 0;

	parser->at += is_next ? strlen(text) : 0;
	return is_next;
}

static bool take_number(struct parser *parser, int base, int64_t *number)
{
	const char *digits = parser->at + (*parser->at == '-' || *parser->at == '+');
	char *end;

	errno = 0;
	*number = (int64_t)strtoull(parser->at, &end, base);
	if (!isdigit((unsigned char)*digits) || errno)
		return fail(parser, "a number");
	parser->at = end;
	return true;
}

static bool take_small(struct parser *parser, unsigned least, unsigned most, unsigned *small)
{
	const char *start = parser->at;
	int64_t number;

	if (!take_number(parser, 10, &number))
		return false;
	*small = number;
	if (number >= least && number <= most)
		return true;
	parser->at = start;
	parser->error = error_with_code(DWARVES_ERROR_BAD_ARGUMENT, "expected a number from %u to %u at '%s'",
					least, most, start);
	return false;
}

/* A name may be qualified, and have any of @others in it. */
static bool take_name(struct parser *parser, const char *others, const char **name)
{
	const char *start = parser->at;

	do {
		while (*parser->at && (is_word_character(*parser->at) || strchr(others, *parser->at)))
			parser->at++;
	} while (take(parser, "::"));
	if (parser->at == start || (!*others && isdigit((unsigned char)*start)))
		return fail(parser, "a name");
	*name = path_format(parser->arena, "%.*s", (int)(parser->at - start), start);
	return has_memory(parser, *name);
}

static bool add_access(struct parser *parser, struct access_spec access)
{
	struct access_spec *kept = arena_copy(parser->arena, &access, sizeof(access));

	if (!has_memory(parser, kept))
		return false;
	*parser->last_link = kept;
	parser->last_link = &kept->next;
	return true;
}

static bool parse_special(struct parser *parser)
{
	static const struct {
		const char *name;
		enum root_kind root;
	} specials[] = {
		{ "retval", ROOT_RESULT }, { "params", ROOT_PARAMETERS }, { "vars", ROOT_VARIABLES },
		{ "comm", ROOT_COMMAND },  { "stack", ROOT_STACK },	  { "arg", ROOT_ARGUMENT },
	};
	struct argument_spec *spec = parser->spec;
	unsigned number = 0;

	for (size_t i = 0; i < ARRAY_SIZE(specials); i++) {
		if (!take(parser, specials[i].name))
			continue;
		spec->root = specials[i].root;
		if (spec->root == ROOT_STACK && isdigit((unsigned char)*parser->at))
			spec->root = ROOT_STACK_WORD;
		if ((spec->root == ROOT_ARGUMENT || spec->root == ROOT_STACK_WORD) &&
		    !take_small(parser, spec->root == ROOT_ARGUMENT, 2048, &number))
			return false;
		spec->number = number;
		return true;
	}
	return fail(parser, "retval, params, vars, argN, stack, stackN or comm");
}

static bool parse_symbol(struct parser *parser)
{
	struct argument_spec *spec = parser->spec;

	spec->root = ROOT_SYMBOL;
	if (isdigit((unsigned char)*parser->at))
		return take_number(parser, 0, &spec->number);
	if (!take_name(parser, ".", &spec->root_name))
		return false;
	return (*parser->at != '+' && *parser->at != '-') || take_number(parser, 0, &spec->number);
}

static bool parse_variable(struct parser *parser)
{
	struct argument_spec *spec = parser->spec;

	if (!take_name(parser, "", &spec->root_name))
		return false;
	parser->last_name = cxx_name_last_part(words_of(spec->root_name)).start;
	if (*parser->at != '@' || strcmp(parser->at, "@user") == 0)
		return true;

	/* The file ends with its extension, so that a member may follow: config@main.c.size */
	const char *start = ++parser->at, *slash = strrchr(start, '/');

	parser->at = slash && slash < start + strcspn(start, ":") ? slash : start;
	parser->at += strcspn(parser->at, ".:");
	if (!take(parser, "."))
		return fail(parser, "the extension of a source file");
	parser->at += identifier_length(parser->at);
	spec->root_source = path_format(parser->arena, "%.*s", (int)(parser->at - start), start);
	return has_memory(parser, spec->root_source);
}

static bool parse_expression(struct parser *parser);

static bool parse_bracketed(struct parser *parser)
{
	return parse_expression(parser) && (take(parser, ")") || fail(parser, "')'"));
}

static bool parse_raw_load(struct parser *parser)
{
	bool is_negative = *parser->at++ == '-';
	struct access_spec load = { .kind = ACCESS_RAW_LOAD, .is_user = take(parser, "u") };

	if (!take_number(parser, 0, &load.number))
		return false;
	load.number = is_negative ? (int64_t) - (uint64_t)load.number : load.number;
	return (take(parser, "(") || fail(parser, "'('")) && parse_bracketed(parser) &&
	       add_access(parser, load);
}

static bool parse_primary(struct parser *parser)
{
	if (take(parser, "("))
		return parse_bracketed(parser);
	if (*parser->at == '+' || *parser->at == '-')
		return parse_raw_load(parser);
	if (take(parser, "$"))
		return parse_special(parser);
	if (take(parser, "@"))
		return parse_symbol(parser);
	if (take(parser, "%")) {
		parser->spec->root = ROOT_REGISTER;
		return take_name(parser, "", &parser->spec->root_name);
	}
	if (take(parser, "\\")) {
		parser->spec->root = ROOT_CONSTANT;
		return take_number(parser, 0, &parser->spec->number);
	}
	return parse_variable(parser);
}

static bool parse_postfix(struct parser *parser)
{
	for (;;) {
		struct access_spec access = { .kind = ACCESS_INDEX };

		if (take(parser, "->") || take(parser, ".")) {
			access.kind = ACCESS_MEMBER;
			if (!take_name(parser, "", &access.member))
				return false;
			parser->last_name = access.member;
		} else if (!take(parser, "[")) {
			return true;
		} else if (!take_number(parser, 0, &access.number) ||
			   !(take(parser, "]") || fail(parser, "']'"))) {
			return false;
		}
		if (!add_access(parser, access))
			return false;
	}
}

static bool parse_expression(struct parser *parser)
{
	if (++parser->depth > DEEPEST_NESTING)
		return fail(parser, "fewer brackets and prefixes");
	if (take(parser, "*"))
		return parse_expression(parser) &&
		       add_access(parser, (struct access_spec){ .kind = ACCESS_DEREFERENCE });
	if (take(parser, "&"))
		return parse_expression(parser) &&
		       add_access(parser, (struct access_spec){ .kind = ACCESS_ADDRESS });
	return parse_primary(parser) && parse_postfix(parser);
}

static bool take_bits(struct parser *parser, unsigned *bits)
{
	static const char *const sizes[] = { "8", "16", "32", "64" };

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		if (take(parser, sizes[i])) {
			*bits = 8U << i;
			return true;
		}
	}
	return fail(parser, "8, 16, 32 or 64");
}

static bool parse_bit_field(struct parser *parser, struct cast_spec *cast)
{
	cast->format = FETCH_AS_UNSIGNED;
	return take_small(parser, 1, 64, &cast->field_width) && (take(parser, "@") || fail(parser, "'@'")) &&
	       take_small(parser, 0, 64 - cast->field_width, &cast->field_shift) &&
	       (take(parser, "/") || fail(parser, "'/'")) && take_bits(parser, &cast->bits) &&
	       (cast->field_width + cast->field_shift <= cast->bits || fail(parser, "a wider container"));
}

static bool parse_cast(struct parser *parser, struct cast_spec *cast)
{
	cast->is_user = take(parser, "ustring");
	if (cast->is_user || take(parser, "string")) {
		cast->format = FETCH_AS_STRING;
		return true;
	}
	if (take(parser, "symbol")) {
		*cast = (struct cast_spec){ .format = FETCH_AS_SYMBOL, .bits = 64 };
		return true;
	}
	if (take(parser, "b"))
		return parse_bit_field(parser, cast);
	if (take(parser, "u"))
		cast->format = FETCH_AS_UNSIGNED;
	else if (take(parser, "s"))
		cast->format = FETCH_AS_SIGNED;
	else if (take(parser, "x"))
		cast->format = FETCH_AS_HEX;
	else
		return fail(parser, "a type, such as u32, s, x8[4], string, ustring, symbol or b3@5/32,");
	if (!isdigit((unsigned char)*parser->at))
		return true;
	return take_bits(parser, &cast->bits) &&
	       (!take(parser, "[") || (take_small(parser, 1, LONGEST_ARRAY, &cast->count) &&
				       (take(parser, "]") || fail(parser, "']'"))));
}

static bool parse_name(struct parser *parser)
{
	size_t length = identifier_length(parser->at);

	if (!length || parser->at[length] != '=')
		return true;
	if (length > LONGEST_ARGUMENT_NAME)
		return fail(parser, "a name of at most 32 bytes");
	parser->spec->name = path_format(parser->arena, "%.*s", (int)length, parser->at);
	parser->spec->is_named = true;
	parser->at += length + 1;
	return has_memory(parser, parser->spec->name);
}

static bool parse_argument(struct parser *parser)
{
	struct argument_spec *spec = parser->spec;

	if (!parse_name(parser))
		return false;

	const char *start = parser->at;

	if (!parse_expression(parser))
		return false;
	spec->text = path_format(parser->arena, "%.*s", (int)(parser->at - start), start);
	if (!has_memory(parser, spec->text) || (take(parser, ":") && !parse_cast(parser, &spec->cast)))
		return false;
	spec->is_user = take(parser, "@user");
	if (*parser->at)
		return fail(parser, "the end of the argument");

	bool stands_alone = spec->root == ROOT_PARAMETERS || spec->root == ROOT_VARIABLES;

	if ((stands_alone && (spec->is_named || spec->cast.format)) ||
	    ((stands_alone || spec->root == ROOT_COMMAND) && spec->accesses)) {
		parser->at = start;
		return fail(parser, "that word alone");
	}
	return spec->is_named || !parser->last_name ||
	       has_memory(parser, spec->name = identifier_from(parser->arena, parser->last_name,
							       LONGEST_ARGUMENT_NAME));
}

struct dwarves_error *argument_spec_parse(const char *text, struct arena *arena, struct argument_spec *spec)
{
	struct parser parser = { .at = text, .arena = arena, .spec = spec, .last_link = &spec->accesses };

	*spec = (struct argument_spec){ 0 };
	parse_argument(&parser);
	return parser.error;
}
