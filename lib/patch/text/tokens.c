#include "patch/text/tokens.h"

#include <ctype.h>
#include <string.h>

const char *skip_blanks(const char *text)
{
	return text + strspn(text, " \t\f\v");
}

const char *line_start(const char *first, const char *at)
{
	while (at > first && at[-1] != '\n')
		at--;
	return at;
}

/* Past one character, or a backslash with the line end that it hides. */
static const char *step(const char *text)
{
	return text + 1 + (*text == '\\' ? line_end_length(text + 1) : 0);
}

const char *skip_comment(const char *text)
{
	if (strncmp(text, "/*", 2) == 0) {
		const char *end = strstr(text + 2, "*/");

		return end ? end + 2 : strchr(text, '\0');
	}
	if (strncmp(text, "//", 2) == 0)
		while (*text && !line_end_length(text))
			text = step(text);
	return text;
}

static bool is_word_character(char character)
{
	return isalnum((unsigned char)character) || character == '_' || character == '$' ||
	       (character & 0x80);
}

static const char *skip_word(const char *text)
{
	while (is_word_character(*text))
		text++;
	return text;
}

/* A lone quote, as in the prose under `#if 0`, reaches to the end of its line. */
static const char *skip_quoted(const char *text)
{
	char quote = *text++;

	while (*text && *text != quote && !line_end_length(text))
		text = *text == '\\' && text[1] && !line_end_length(text + 1) ? text + 2 : step(text);
	return text + (*text == quote);
}

/* @quote is that of R"tag(...)tag". */
static const char *skip_raw_string(const char *quote)
{
	const char *tag = quote + 1;
	size_t length = strcspn(tag, "(\n");

	for (const char *at = strchr(tag + length, ')'); at; at = strchr(at + 1, ')'))
		if (strncmp(at + 1, tag, length) == 0 && at[length + 1] == '"')
			return at + length + 2;
	return skip_quoted(quote);
}

static const char *skip_directive(const char *text)
{
	while (*text && !line_end_length(text))
		text = *text == '"' || *text == '\'' ? skip_quoted(text)
		       : skip_comment(text) != text  ? skip_comment(text)
						     : step(text);
	return text;
}

static struct token read_token(const char *text)
{
	struct token token = { text, skip_word(text), TOKEN_LITERAL };

	if (*text == '#') {
		token = (struct token){ text, skip_directive(text), TOKEN_DIRECTIVE };
	} else if (*text == '"' || *text == '\'') {
		token.end = skip_quoted(text);
	} else if (isdigit((unsigned char)*text)) {
		while (*token.end == '.' || (*token.end == '\'' && is_word_character(token.end[1])))
			token.end = skip_word(token.end + 1);
	} else if (*token.end == '"' && token_among(&token, "R LR uR UR u8R")) {
		token.end = skip_raw_string(token.end);
	} else if (token.end > text) {
		token.kind = TOKEN_WORD;
	} else {
		token.end += strncmp(text, "::", 2) == 0 || strncmp(text, "->", 2) == 0 ? 2 : 1;
		token.kind = TOKEN_SIGN;
	}
	return token;
}

static bool is_sign_among(const struct token *token, const char *signs)
{
	return token->kind == TOKEN_SIGN && strchr(signs, *token->start);
}

/* While a bracket is open, its to_partner is the index, plus one, of the open one around it. */
static void pair_brackets(struct token *tokens, uint32_t count)
{
	uint32_t innermost = 0;

	for (uint32_t i = 0; i < count; i++) {
		tokens[i].to_enclosing = innermost ? i + 1 - innermost : 0;
		if (is_sign_among(&tokens[i], "([{")) {
			tokens[i].to_partner = innermost;
			innermost = i + 1;
		}
		for (bool closes = is_sign_among(&tokens[i], ")]}"); innermost && (closes || i + 1 == count);
		     closes = false) {
			uint32_t open = innermost - 1;

			innermost = tokens[open].to_partner;
			tokens[open].to_partner = tokens[i].to_partner = i - open;
		}
	}
}

token_vector tokenize(struct pool *pool, const char *text)
{
	static const char nothing[] = "";
	static const struct token only_end = { .start = nothing, .end = nothing, .kind = TOKEN_END };
	token_vector tokens = { 0 };
	const char *counted = text;
	uint32_t line = 1;

	for (int i = 0; i < TOKEN_MARGIN; i++)
		pool_push(pool, &tokens, only_end);
	if (strncmp(text, "\xef\xbb\xbf", 3) == 0)
		text += 3;
	while (*text) {
		if (isspace((unsigned char)*text) || *text == '\\') {
			text++;
		} else if (skip_comment(text) != text) {
			text = skip_comment(text);
		} else {
			struct token token = read_token(text);

			while (counted < text)
				line += *counted++ == '\n';
			token.line = line;
			pool_push(pool, &tokens, token);
			text = token.end;
		}
	}
	for (int i = 0; i <= TOKEN_MARGIN; i++)
		pool_push(pool, &tokens,
			  (struct token){ .start = text, .end = text, .kind = TOKEN_END, .line = line });
	if (pool->has_failed)
		return (token_vector){ .items = (struct token *)&only_end, .count = 1 };
	tokens = (token_vector){ .items = tokens.items + TOKEN_MARGIN,
				 .count = tokens.count - (size_t)2 * TOKEN_MARGIN };
	pair_brackets(tokens.items, tokens.count);
	return tokens;
}

bool tokens_equal(const struct token *a, const struct token *b)
{
	return a->end - a->start == b->end - b->start && memcmp(a->start, b->start, a->end - a->start) == 0;
}

bool token_is(const struct token *token, const char *text)
{
	return tokens_equal(token, &(struct token){ text, strchr(text, '\0') });
}

bool token_among(const struct token *token, const char *words)
{
	for (const char *end; *words; words = end + (*end != '\0')) {
		end = strchrnul(words, ' ');
		if (tokens_equal(token, &(struct token){ words, end }))
			return true;
	}
	return false;
}

struct token directive_word(const struct token *directive, unsigned index)
{
	struct token word = { .end = directive->start + 1, .kind = TOKEN_WORD };

	for (unsigned i = 0; i <= index; i++) {
		word.start = skip_blanks(word.end);
		word.end = skip_word(word.start);
	}
	return word;
}

const struct token *closing_bracket(const struct token *open)
{
	return is_sign_among(open, "([{") ? open + open->to_partner : open;
}

const struct token *opening_bracket(const struct token *close)
{
	return is_sign_among(close, ")]}") ? close - close->to_partner : close;
}
