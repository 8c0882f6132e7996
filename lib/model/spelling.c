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
	size_t start;	     /* of its text in `out` */
	unsigned integer;    /* the words of an integer type, not yet written */
	unsigned qualifiers; /* likewise: they go after what they qualify */
	bool is_signed_char; /* it began with that cast */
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

static void end_specifier(struct argument *argument)
{
	end_integer(argument);
	if (argument->qualifiers & IS_CONST)
		put(argument->out, words_of("const"));
	if (argument->qualifiers & IS_VOLATILE)
		put(argument->out, words_of("volatile"));
	argument->qualifiers = 0;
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
	int64_t value = is_wide ? character_value(constant) : character_value(constant) & 0xff;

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
	if (token.end == text.end || !strchr("0123456789-'", *token.end))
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

	if (words_are(text, "std::nullptr_t"))
		other = "decltype(nullptr)";
	else if (enumerators->count && is_word_character(text.end[-1]))
		other = map_get(enumerators, hash_of(text.start, words_length(text)));
	if (other) {
		out->length = argument->start;
		out_text(out, other);
	}
}

static const char *read_list(struct spellings *spellings, struct words text, unsigned level);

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
	return end;
}

/* Read the token at the start of @text, with all that it encloses. Returns where to go on. */
static const char *read_token(struct argument *argument, struct words text, unsigned level)
{
	struct words token = cxx_name_token(text);
	struct words rest = { .start = token.end, .end = text.end };
	bool is_mark = words_length(token) == 1 && !is_word_character(*token.start);
	bool is_prefix =
		words_start_with(rest, "'") && strchr("LuU", *token.start) && words_length(token) <= 2;

	if (*token.start == ' ')
		return token.end;
	/* g++ 12 calls the struct behind va_list `typedef __va_list_tag __va_list_tag`. */
	if (words_start_with(text, "typedef __va_list_tag "))
		return text.start + strlen("typedef __va_list_tag ");
	if (integer_word(token)) {
		argument->integer += integer_word(token);
	} else if (words_are(token, "const") || words_are(token, "volatile")) {
		argument->qualifiers |= *token.start == 'c' ? IS_CONST : IS_VOLATILE;
	} else if (is_prefix && words_length(cxx_name_token(rest)) > 1) {
		token = cxx_name_token(rest);
		put_character(argument, token, true);
	} else if (*token.start == '\'' && !is_mark) {
		put_character(argument, token, false);
	} else {
		(is_mark && *token.start != '<' ? end_specifier : end_integer)(argument);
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

void spellings_free(struct spellings *spellings)
{
	map_free(&spellings->enumerators);
	arena_free(&spellings->arena);
	error_free(out_finish(&spellings->scratch));
}
