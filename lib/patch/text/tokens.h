/* C and C++ source as written: tokens with their places, before any preprocessing. */
#pragma once

#include <stdint.h>

#include "patch/pool.h"

enum token_kind {
	TOKEN_END,
	TOKEN_WORD,
	TOKEN_LITERAL,
	TOKEN_SIGN,	 /* one character, or "::" or "->" */
	TOKEN_DIRECTIVE, /* a whole preprocessor line, without its line end */
};

struct token {
	const char *start, *end;
	enum token_kind kind;
	uint32_t line;
	uint32_t to_enclosing; /* how many tokens back the bracket is that is open here; 0 if none is */
	uint32_t to_partner;   /* of a bracket: how many tokens away the other one is, or else the end */
};

/* This many more ends lie before the first token and after the last, so that a neighbour can be looked at. */
#define TOKEN_MARGIN 2

typedef VECTOR(struct token) token_vector;

/* The tokens of @text, without comments, and then a TOKEN_END, which is there even if memory runs out. */
token_vector tokenize(struct pool *pool, const char *text);

/* Whether @token is spelled @text. */
bool token_is(const struct token *token, const char *text);

/* Whether it is one of @words, which have a space between them. */
bool token_among(const struct token *token, const char *words);

bool tokens_equal(const struct token *a, const struct token *b);

/* The word at @index of a directive, "define" being the first of a definition. Empty if there is none. */
struct token directive_word(const struct token *directive, unsigned index);

/* The token that closes the bracket @open, or the TOKEN_END. Any other token closes itself. */
const struct token *closing_bracket(const struct token *open);

/* The token that opens the bracket @close; @close itself if there is none. */
const struct token *opening_bracket(const struct token *close);

/* The bracket that is open at @token, or NULL. */
static inline const struct token *enclosing_bracket(const struct token *token)
{
	return token->to_enclosing ? token - token->to_enclosing : NULL;
}

/* The end of the comment at @text, before any line end that closes it; @text if none starts there. */
const char *skip_comment(const char *text);

/* Past spaces and tabs. */
const char *skip_blanks(const char *text);

/* The length of the line end at @text: 0, 1 or 2. */
static inline size_t line_end_length(const char *text)
{
	return text[0] == '\n' ? 1 : text[0] == '\r' && text[1] == '\n' ? 2 : 0;
}

/* The start of the line of @at, in a text that starts at @first. */
const char *line_start(const char *first, const char *at);
