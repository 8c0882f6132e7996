/* The differences between compilers that are known here each have a line in test_identity.py. */
#include "model/spelling.h"

#include <errno.h>
#include <inttypes.h>

#include "model/default_arguments.h"

/* Brackets nest deeper in real names, but what lies below this is copied as it is. */
#define MOST_LEVELS 64

/* The words of an arithmetic type, which compilers write in any order. Each `long` adds WORD_LONG. */
enum {
	WORD_INT = 1 << 0,
	WORD_SIGNED = 1 << 1,
	WORD_UNSIGNED = 1 << 2,
	WORD_CHAR = 1 << 3,
	WORD_SHORT = 1 << 4,
	WORD_INT128 = 1 << 5,
	WORD_LONG = 1 << 6,
};

enum {
	IS_CONST = 1 << 0,
	IS_VOLATILE = 1 << 1,
};

/* One template argument or parameter, or the whole name, while it is being read. */
struct argument {
	struct spellings *spellings;
	struct out *out;
	size_t start;		/* of its text in `out` */
	unsigned integer;	/* the words of an integer type, not yet written */
	unsigned qualifiers;	/* likewise: they go after what they qualify */
	bool is_past_specifier; /* a `*`, a `&` or a parenthesis has been read */
	bool is_signed_char;	/* it began with that cast */
};

static unsigned integer_word(struct words word)
{
	static const char *const words[] = {
		"int", "signed", "unsigned", "char", "short", "__int128", "long"
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (*word.start == *words[i] && words_are(word, words[i]))
			return 1U << i;
	return 0;
}

unsigned spelling_integer_key(struct words name)
{
	unsigned integer = 0;

	for (struct words token; name.start < name.end; name.start = token.end) {
		token = cxx_name_token(name);
		if (*token.start != ' ' && !integer_word(token))
			return 0;
		integer = integer_word(token) == WORD_LONG ? integer + WORD_LONG
							   : integer | integer_word(token);
	}
	return integer ? (integer | WORD_INT) & ~(integer & WORD_CHAR ? 0 : WORD_SIGNED) : 0;
}

static void put(struct out *out, struct words token)
{
	if (is_word_character(out_last(out)) && is_word_character(*token.start))
		out_char(out, ' ');
	out_bytes(out, token.start, words_length(token));
}

static void end_integer(struct argument *argument)
{
	unsigned integer = argument->integer;
	const char *size = "int";

	if (!integer)
		return;
	if (integer & WORD_UNSIGNED)
		put(argument->out, words_of("unsigned"));
	else if ((integer & WORD_SIGNED) && (integer & WORD_CHAR))
		put(argument->out, words_of("signed"));
	if (integer >= WORD_LONG)
		size = integer >= 2 * WORD_LONG ? "long long" : "long";
	else if (integer & WORD_INT128)
		size = "__int128";
	else if (integer & (WORD_SHORT | WORD_CHAR))
		size = integer & WORD_SHORT ? "short" : "char";
	put(argument->out, words_of(size));
	argument->integer = 0;
}

static void insert(struct out *out, size_t at, const char *text)
{
	size_t length = strlen(text), moved = out->length - at;

	out_text(out, text);
	if (out->failure)
		return;
	memmove(out->text + at + length, out->text + at, moved);
	memcpy(out->text + at, text, length);
}

static void end_specifier(struct argument *argument)
{
	static const char *const before[] = { "", "const ", "volatile ", "const volatile " };
	static const char *const after[] = { "", " const", " volatile", " const volatile" };
	unsigned qualifiers = argument->qualifiers;

	end_integer(argument);
	argument->qualifiers = 0;
	if (!qualifiers)
		return;
	if (!argument->spellings->for_people)
		put(argument->out, words_of(after[qualifiers] + 1));
	else if (argument->is_past_specifier)
		out_text(argument->out, after[qualifiers]);
	else
		insert(argument->out, argument->start, before[qualifiers]);
}

static struct words usual_word(struct words word)
{
	static const char *const synonyms[][2] = {
		{ "_Bool", "bool" },
		{ "__float128", "_Float128" },
		{ "__complex__", "_Complex" },
		{ "__restrict__", "__restrict" },
	};

	for (size_t i = 0; *word.start == '_' && i < ARRAY_SIZE(synonyms); i++)
		if (words_are(word, synonyms[i][0]))
			return words_of(synonyms[i][1]);
	/* 3UL is 3. */
	while (*word.start >= '0' && *word.start <= '9' && strchr("uUlL", word.end[-1]))
		word.end--;
	return word;
}

/* The value of a character constant, with its quotes. */
static uint64_t character_value(struct words constant)
{
	static const char letters[] = "abfnrtv", values[] = "\a\b\f\n\r\t\v";
	const char *text = constant.start + 1;

	if (*text++ != '\\')
		return (unsigned char)text[-1];
	if (*text >= '0' && *text <= '7')
		return strtoull(text, NULL, 8);
	if (*text == 'x' || *text == 'u' || *text == 'U')
		return strtoull(text + 1, NULL, 16);
	return (unsigned char)(strchr(letters, *text) ? values[strchr(letters, *text) - letters] : *text);
}

/* g++ writes only a plain char in quotes, and other kinds of character as numbers. */
static void put_character(struct argument *argument, struct words constant, bool is_wide)
{
	int64_t value = (int64_t)(is_wide ? character_value(constant) : character_value(constant) & 0xff);

	out_format(argument->out, "%" PRId64, argument->is_signed_char ? (int8_t)value : value);
}

/* clang++ writes `(short)3` where g++ has `3`. Returns @text without such a cast. */
static struct words drop_integer_cast(struct argument *argument, struct words text)
{
	struct words rest = { .start = text.start + 1, .end = text.end }, token;
	unsigned integer = 0;

	for (; (token = cxx_name_token(rest)).end < text.end && !words_are(token, ")");
	     rest.start = token.end) {
		if (*token.start != ' ' && !integer_word(token))
			return text;
		integer |= integer_word(token);
	}
	if (token.end == text.end ||
	    !strchr(argument->spellings->for_people ? "0123456789-" : "0123456789-'", *token.end))
		return text;
	argument->is_signed_char = integer == (WORD_SIGNED | WORD_CHAR);
	return (struct words){ .start = token.end, .end = text.end };
}

static uint64_t hash_of(const char *text, size_t length)
{
	return identity_of(text, length, 0).low;
}

/* Replace an argument that is an enumerator, or that has two names, with its other form. */
static void end_argument(struct argument *argument)
{
	struct out *out = argument->out;

	end_specifier(argument);
	if (out->failure || out->length == argument->start)
		return;

	struct words text = { .start = out->text + argument->start, .end = out->text + out->length };
	const struct map *enumerators = &argument->spellings->enumerators;
	const char *other = NULL;

	if (words_are(text, "std::nullptr_t") && !argument->spellings->for_people)
		other = "decltype(nullptr)";
	else if (enumerators->count && is_word_character(text.end[-1]))
		other = map_get(enumerators, hash_of(text.start, words_length(text)));
	if (other) {
		out->length = argument->start;
		out_text(out, other);
	}
}

static const char *read_list(struct spellings *spellings, struct words text, unsigned level);

static uint64_t namespace_key(struct words outer, struct words name)
{
	return identity_of(name.start, words_length(name), hash_of(outer.start, words_length(outer))).low;
}

/* The text ends in an instance whose arguments start after @bracket. Drop its defaults, or give it its alias.
 */
static void shorten_instance(struct argument *argument, size_t bracket)
{
	struct out *out = argument->out;
	const struct map *known = &argument->spellings->given_arguments;
	struct words whole = { .start = out->text + argument->start, .end = out->text + out->length };
	struct words rest = { .start = out->text + bracket + 1, .end = whole.end - 1 };
	char alias[STD_ALIAS_SIZE];

	if (std_alias((struct words){ .start = whole.start, .end = out->text + bracket }, rest, alias)) {
		out->length = argument->start;
		out_text(out, alias);
		return;
	}

	const size_t *given = known->count ? map_get(known, hash_of(whole.start, words_length(whole))) : NULL;

	if (!given)
		return;
	for (size_t i = 0; i < *given && rest.start < rest.end; i++) {
		rest.start += i > 0;
		rest.start = cxx_name_find(rest, ",");
	}
	out->length = rest.start - out->text;
	out_char(out, '>');
}

/* Likewise. g++ leaves out default arguments in the scope of an argument: `A<B<std::vector<int> >::C>`. */
static const char *read_brackets(struct argument *argument, struct words text, unsigned level)
{
	struct out *out = argument->out;
	size_t bracket = out->length - 1;
	const char *end = read_list(argument->spellings, text, level);

	if (out->failure || out->text[bracket] != '<' || out_last(out) != '>')
		return end;

	struct words name = { .start = out->text + argument->start, .end = out->text + bracket };
	struct words arguments = { .start = name.end + 1, .end = out->text + out->length - 1 };

	out->length = std_default_arguments(name, arguments) - out->text;
	out_char(out, '>');
	if (argument->spellings->for_people && !out->failure)
		shorten_instance(argument, bracket);
	return end;
}

/* Whether a namespace of this name is one that people do not write. */
static bool is_inline_namespace(const struct spellings *spellings, struct words outer, struct words name)
{
	/* Those of libstdc++ and libc++, which -gstrict-dwarf and old compilers do not mark. */
	if (words_are(name, "__cxx11") || words_are(name, "_V2") || words_are(name, "__1") ||
	    words_are(name, "__ndk1"))
		return true;
	return spellings->inline_namespaces.count &&
	       map_get(&spellings->inline_namespaces, namespace_key(outer, name));
}

/* The namespace that the text so far ends in: `std` of `const std::`. */
static struct words last_namespace(const struct argument *argument)
{
	const struct out *out = argument->out;

	if (out->failure || out->length < argument->start + strlen("::") || out_last(out) != ':')
		return words_of("");

	const char *first = out->text + argument->start, *end = out->text + out->length - strlen("::");
	struct words name = { .start = end, .end = end };

	while (name.start > first && is_word_character(name.start[-1]))
		name.start--;
	return name;
}

/* What is written another way for people, or left alone. Returns where to go on; NULL if @text is neither. */
static const char *read_for_people(struct argument *argument, struct words text, struct words token)
{
	struct words rest = { .start = token.end, .end = text.end };
	char last = out_last(argument->out);

	if (words_start_with(rest, "::") &&
	    is_inline_namespace(argument->spellings, last_namespace(argument), token))
		return token.end + strlen("::");
	if (words_start_with(text, "(lambda at ") || words_start_with(text, "(unnamed "))
		token.end = cxx_name_skip(text);
	else if (*token.start != '\'' && !(words_start_with(rest, "'") && is_word_character(*token.start)))
		token.end = NULL;
	if (token.end) {
		out_bytes(argument->out, token.start, words_length(token));
		return token.end;
	}
	/* As in `Box<int> ns::A::*` and `void() noexcept`. */
	if (*text.start == ' ' && last && strchr(">)", last) && words_length(rest) &&
	    is_word_character(*rest.start) && !words_start_with(rest, "const") &&
	    !words_start_with(rest, "volatile"))
		out_char(argument->out, ' ');
	return NULL;
}

/* Read the token at the start of @text, with all that it encloses. Returns where to go on. */
static const char *read_token(struct argument *argument, struct words text, unsigned level)
{
	struct words token = cxx_name_token(text);
	struct words rest = { .start = token.end, .end = text.end };
	bool is_mark = words_length(token) == 1 && !is_word_character(*token.start);
	bool is_prefix =
		words_start_with(rest, "'") && strchr("LuU", *token.start) && words_length(token) <= 2;

	const char *next = argument->spellings->for_people ? read_for_people(argument, text, token) : NULL;

	if (next || *token.start == ' ')
		return next ?: token.end;
	/* g++ 12 calls the struct behind va_list `typedef __va_list_tag __va_list_tag`. */
	if (words_start_with(text, "typedef __va_list_tag "))
		return text.start + strlen("typedef __va_list_tag ");
	if (integer_word(token)) {
		argument->integer += integer_word(token);
	} else if (words_are(token, "const") || words_are(token, "volatile")) {
		argument->qualifiers |= *token.start == 'c' ? IS_CONST : IS_VOLATILE;
		/* In `f() const::Local` no mark follows. */
		if (words_start_with(rest, "::"))
			end_specifier(argument);
	} else if (is_prefix && words_length(cxx_name_token(rest)) > 1) {
		token = cxx_name_token(rest);
		put_character(argument, token, true);
	} else if (*token.start == '\'' && !is_mark) {
		put_character(argument, token, false);
	} else {
		(is_mark && *token.start != '<' ? end_specifier : end_integer)(argument);
		argument->is_past_specifier |= is_mark && *token.start != '<';
		put(argument->out, usual_word(token));
		if (is_mark && strchr("<(", *token.start))
			return read_brackets(argument, rest, level + 1);
	}
	return token.end;
}

/* Read up to the comma or closing bracket that ends an argument. Returns its place. */
static const char *read_argument(struct spellings *spellings, struct words text, unsigned level)
{
	struct argument argument = { .spellings = spellings,
				     .out = &spellings->scratch,
				     .start = spellings->scratch.length };

	while (words_start_with(text, " "))
		text.start++;
	if (level && words_start_with(text, "("))
		text = drop_integer_cast(&argument, text);
	/* g++ writes an address as `(& x)`. */
	if (level && words_start_with(text, "(& ") && cxx_name_skip(text)[-1] == ')') {
		const char *end = cxx_name_skip(text);

		read_argument(spellings, (struct words){ .start = text.start + 1, .end = end - 1 },
			      level + 1);
		text.start = end;
	}
	while (text.start < text.end && !(level && strchr(",>)", *text.start)))
		text.start = read_token(&argument, text, level);
	if (level)
		end_argument(&argument);
	else
		end_specifier(&argument);
	return text.start;
}

/* Read what follows an opening bracket, and the closing one. Returns where to go on. */
static const char *read_list(struct spellings *spellings, struct words text, unsigned level)
{
	if (level >= MOST_LEVELS) {
		const char *end = cxx_name_skip((struct words){ .start = text.start - 1, .end = text.end });

		out_bytes(&spellings->scratch, text.start, end - text.start);
		return end;
	}
	do {
		text.start = read_argument(spellings, text, level);
		if (text.start < text.end)
			out_char(&spellings->scratch, *text.start++);
		if (spellings->for_people && out_last(&spellings->scratch) == ',')
			out_char(&spellings->scratch, ' ');
	} while (text.start < text.end && text.start[-1] == ',');
	return text.start;
}

const char *spelling_of(struct spellings *spellings, struct words name)
{
	spellings->scratch.length = 0;
	read_argument(spellings, name, 0);
	return out_peek(&spellings->scratch);
}

uint64_t spelling_key(struct spellings *spellings, const char *name)
{
	if (!name)
		return 0;

	const char *text = spelling_of(spellings, words_of(name));

	return hash_of(text, strlen(text));
}

/* @named is the enum @type itself, or the typedef that gives it its name. @text is scratch. */
static bool learn_enum(struct spellings *spellings, const struct dwarves_type *named,
		       const struct dwarves_type *type, struct out *text)
{
	text->length = 0;
	out_qualified_name(text, named);

	const char *spelled = spelling_of(spellings, words_of(out_peek(text)));
	const char *name = arena_copy(&spellings->arena, spelled, strlen(spelled) + 1);

	for (uint32_t i = 0; name && i < type->key.enumerator_count; i++) {
		text->length = 0;
		if (type_has(type, TRAIT_ENUM_CLASS))
			out_format(text, "%s::", name);
		else
			out_bytes(text, name, cxx_name_last_part(words_of(name)).start - name);
		out_text(text, type->enumerators[i].name);

		uint64_t key = hash_of(out_peek(text), text->failure ? 0 : text->length);

		text->length = 0;
		out_format(text, "(%s)", name);
		out_enumerator_value(text, &type->enumerators[i]);
		spelled = out_peek(text);
		spelled = arena_copy(&spellings->arena, spelled, strlen(spelled) + 1);
		if (!spelled || !map_put(&spellings->enumerators, key, spelled))
			return false;
	}
	return name && !text->failure;
}

bool spellings_start(struct spellings *spellings, const struct dwarves_model *model)
{
	struct out text = { 0 };
	bool sound = true;

	for (size_t i = 0; sound && i < model->listed.count; i++) {
		const struct dwarves_type *named = model->listed.items[i];
		bool lends_name = named->key.kind == DWARVES_TYPEDEF && !named->key.target->key.name;
		const struct dwarves_type *type = lends_name ? named->key.target : named;

		if (type->key.kind == DWARVES_ENUM && named->key.name && (type->notes & NOTE_CXX))
			sound = learn_enum(spellings, named, type, &text);
	}
	error_free(out_finish(&text));
	if (!sound)
		spellings->scratch.failure = ENOMEM;
	return !spellings_failed(spellings);
}

bool spellings_learn_inline_namespace(struct spellings *spellings, const struct scope *scope)
{
	uint64_t key =
		namespace_key(words_of(scope->parent ? scope->parent->name : ""), words_of(scope->name));

	return map_put(&spellings->inline_namespaces, key, scope);
}

bool spellings_learn_defaults(struct spellings *spellings, struct words instance, size_t given_arguments)
{
	const char *text = spelling_of(spellings, instance);
	uint64_t key = hash_of(text, strlen(text));
	const size_t *copy = arena_copy(&spellings->arena, &given_arguments, sizeof(given_arguments));

	return copy &&
	       (map_get(&spellings->given_arguments, key) || map_put(&spellings->given_arguments, key, copy));
}

bool spellings_leave_out_scope(const struct spellings *spellings, const struct scope *scope)
{
	if (scope->kind == SCOPE_INLINE_NAMESPACE)
		return !scope_is_anonymous_namespace(scope);
	return scope->kind == SCOPE_NAMESPACE &&
	       is_inline_namespace(spellings, words_of(scope->parent ? scope->parent->name : ""),
				   words_of(scope->name));
}

void spellings_free(struct spellings *spellings)
{
	map_free(&spellings->inline_namespaces);
	map_free(&spellings->given_arguments);
	map_free(&spellings->enumerators);
	arena_free(&spellings->arena);
	error_free(out_finish(&spellings->scratch));
}
