#include "base/cxx_name.h"

#include "base/util.h"
#include "dwarves.h"

static const char *skip_spaces(const char *at, const char *end)
{
	while (at < end && *at == ' ')
		at++;
	return at;
}

/* The end of the symbol that follows the word `operator`; the start of @text if none does, as in `operator
 * int`. */
static const char *skip_operator_symbol(struct words text)
{
	static const char *const symbols[] = { "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=",
					       ">=",  "->",  "()",  "[]",  "<",	 ">",  "," };
	struct words rest = { .start = skip_spaces(text.start, text.end), .end = text.end };

	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		if (!words_start_with(rest, symbols[i]))
			continue;

		const char *end = rest.start + strlen(symbols[i]);

		/* clang writes the instance <int> of operator< as `operator<<int>`. */
		return strcmp(symbols[i], "<<") == 0 && end < text.end && is_word_character(*end) ? end - 1
												  : end;
	}
	return text.start;
}

/* The end of the character constant at the start of @text. NULL for a lone quote, as in Rust's `&'a str`. */
static const char *skip_character_constant(struct words text)
{
	const char *at = text.start + 2;

	if (words_length(text) < 3)
		return NULL;
	if (text.start[1] == '\\')
		for (at++; at < text.end && is_word_character(*at);)
			at++;
	return at < text.end && *at == '\'' ? at + 1 : NULL;
}

struct words cxx_name_token(struct words text)
{
	static const char anonymous[] = "(anonymous namespace)";
	struct words token = { .start = text.start, .end = text.start };

	while (token.end < text.end && is_word_character(*token.end))
		token.end++;
	if (words_are(token, "operator"))
		token.end = skip_operator_symbol((struct words){ .start = token.end, .end = text.end });
	if (token.end > token.start || text.start == text.end)
		return token;
	if (*text.start == '\'')
		token.end = skip_character_constant(text) ?: token.start + 1;
	else if (words_start_with(text, anonymous))
		token.end += strlen(anonymous);
	else
		token.end += words_start_with(text, "::") || words_start_with(text, "->") ? 2 : 1;
	return token;
}

/* 1 for a token that opens a bracket, -1 for one that closes it, else 0. */
static int bracket_step(struct words token)
{
	if (words_length(token) != 1)
		return 0;

	char mark = *token.start;

	return (mark == '<' || mark == '(' || mark == '[' || mark == '{') -
	       (mark == '>' || mark == ')' || mark == ']' || mark == '}');
}

const char *cxx_name_skip(struct words text)
{
	long depth = 0;

	do {
		struct words token = cxx_name_token(text);

		depth += bracket_step(token);
		text.start = token.end;
	} while (depth > 0 && text.start < text.end);
	return text.start;
}

const char *cxx_name_find(struct words text, const char *characters)
{
	while (text.start < text.end && !strchr(characters, *text.start))
		text.start = cxx_name_skip(text);
	return text.start;
}

struct words cxx_name_inner_parts(struct words name)
{
	for (; name.start < name.end; name.start = cxx_name_skip(name))
		if (words_start_with(name, "::"))
			return (struct words){ .start = name.start + strlen("::"), .end = name.end };
	return (struct words){ 0 };
}

struct words cxx_name_last_part(struct words name)
{
	for (struct words inner = name; inner.start; inner = cxx_name_inner_parts(name))
		name = inner;
	return name;
}

struct words cxx_name_stem(struct words name)
{
	name.end = cxx_name_find(name, "<");
	while (name.end > name.start && name.end[-1] == ' ')
		name.end--;
	return name;
}

bool cxx_name_reads_as(struct words name, struct words typed)
{
	for (;;) {
		name.start = skip_spaces(name.start, name.end);
		typed.start = skip_spaces(typed.start, typed.end);
		if (name.start == name.end)
			return typed.start == typed.end;

		struct words token = cxx_name_token(name), other = cxx_name_token(typed);

		if (words_length(token) == words_length(other) &&
		    memcmp(token.start, other.start, words_length(token)) == 0) {
			name.start = token.end;
			typed.start = other.end;
		} else if (words_are(token, "<")) {
			name.start = cxx_name_skip(name);
		} else {
			return false;
		}
	}
}

unsigned cxx_name_take_keyword(struct words *name)
{
	static const struct {
		const char *word;
		unsigned kinds;
	} keywords[] = {
		{ .word = "struct ", .kinds = 1 << DWARVES_STRUCT | 1 << DWARVES_CLASS },
		{ .word = "class ", .kinds = 1 << DWARVES_STRUCT | 1 << DWARVES_CLASS },
		{ .word = "union ", .kinds = 1 << DWARVES_UNION },
		{ .word = "enum class ", .kinds = 1 << DWARVES_ENUM },
		{ .word = "enum ", .kinds = 1 << DWARVES_ENUM },
		{ .word = "typedef ", .kinds = 1 << DWARVES_TYPEDEF },
	};

	name->start = skip_spaces(name->start, name->end);
	/* g++ 12 gives the struct behind va_list this very name. */
	if (words_are(*name, "typedef __va_list_tag __va_list_tag"))
		return ~0U;
	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++) {
		if (words_start_with(*name, keywords[i].word)) {
			name->start = skip_spaces(name->start + strlen(keywords[i].word), name->end);
			return keywords[i].kinds;
		}
	}
	return ~0U;
}
