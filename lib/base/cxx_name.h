/*
 * Reading the text of a C++ or Rust name, such as `std::map<int, a::b>::iterator`. Every reader of names uses
 * these rules: brackets of all four kinds nest, and those in `->`, `operator<` and '>' are none.
 */
#pragma once

#include <stdbool.h>
#include <string.h>

/* A stretch of a name. It need not be terminated. */
struct words {
	const char *start, *end;
};

static inline struct words words_of(const char *text)
{
	return (struct words){ .start = text, .end = text + strlen(text) };
}

static inline size_t words_length(struct words words)
{
	return words.end - words.start;
}

static inline bool words_are(struct words words, const char *text)
{
	return words_length(words) == strlen(text) && memcmp(words.start, text, strlen(text)) == 0;
}

static inline bool words_start_with(struct words words, const char *text)
{
	return words_length(words) >= strlen(text) && memcmp(words.start, text, strlen(text)) == 0;
}

static inline bool is_word_character(char character)
{
	unsigned char byte = character;

	return (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') ||
	       byte == '_' || byte == '$' || byte >= 0x80;
}

/*
 * The token that @text starts with, which is empty only at its end: a word, an operator's name such as
 * `operator<<`, a character constant, `::`, `->`, `(anonymous namespace)`, or else one character.
 */
struct words cxx_name_token(struct words text);

/* The end of the first token of @text; if that opens a bracket, the end of the one that closes it. */
const char *cxx_name_skip(struct words text);

/* The first of @characters that is outside brackets, or the end of @text. */
const char *cxx_name_find(struct words text, const char *characters);

/* What follows the last "::" outside brackets: `c<d::e>` of `a::b::c<d::e>`. */
struct words cxx_name_last_part(struct words name);

/* What follows the first "::" outside brackets: `b::c` of `a<x::y>::b::c`. Its start is NULL if there is
 * none. */
struct words cxx_name_inner_parts(struct words name);

/* A name without scopes, up to its template arguments: `operator<` of `operator< <int>`. */
struct words cxx_name_stem(struct words name);

/* Whether @typed is @name, but for spacing and for whole lists of template arguments that it leaves out. */
bool cxx_name_reads_as(struct words name, struct words typed);

/*
 * Remove a leading `struct`, `class`, `union`, `enum` or `typedef` from @name. Returns a bit, 1 << kind, for
 * each enum dwarves_kind that the name may have; all bits if there is no keyword.
 */
unsigned cxx_name_take_keyword(struct words *name);
