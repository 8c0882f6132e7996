/*
 * Judging the uses of C structs by their tokens, where no compiler does.
 *
 * Tokens have no types, so this works the other way round from lib/patch/clang: it knows a few forms that are
 * harmless, and any other mention of a struct stops it. A mention is the name of a type that holds a subject
 * or points to one, or the name of a variable, member or function that is declared with such a type.
 */
#pragma once

#include "patch/patch.h"

/* A struct or union, with the subjects that it holds by value, itself included. */
struct scanned_type {
	const struct dwarves_type *type;
	VECTOR(struct subject *) subjects;
};

struct scanned_name {
	const struct scanned_type *type;
	const struct token *declaration;
	const struct source *source; /* NULL if it is known everywhere */
	const struct token *scope_end;
	bool is_array;
	bool takes_it; /* it is a function that has such a parameter, and is defined here */
	const struct scanned_name *next;
};

struct scanner {
	struct dwarves_patch *patch;
	struct pool *pool;
	struct map types;	   /* a type's representative -> its scanned_type */
	struct map tags, typedefs; /* the key of a name -> the same */
	struct map names;	   /* the key of a name -> its first scanned_name */
	struct source *source;
	/* NULL, or the only parts of the source that no compiler has seen. */
	const struct finding *const *skipped;
	size_t skipped_count;
};

static inline uint64_t key_of_token(const struct token *token)
{
	return key_of_memory(token->start, token->end - token->start, 0);
}

/* Decline the subjects in @type, because of the token @at. @what goes on from "a scan cannot clear". */
void scan_stop(struct scanner *scanner, const struct scanned_type *type, const struct token *at,
	       const char *what);

/* Whether the function that the bracket @open calls only allocates, frees or clears. */
bool scan_is_harmless_call(const struct token *open);

/* Stop unless the list at @open has designators throughout. */
void scan_initializer(struct scanner *scanner, const struct scanned_type *type, const struct token *open,
		      bool is_array);

/* The tokens after `#define`; none for another directive, or where macros do not count. */
token_vector scan_macro_tokens(struct scanner *scanner, const struct token *directive);

/* The two passes over scanner->source. The first is made over all sources before the second. */
void scan_type_names(struct scanner *scanner);
void scan_variables(struct scanner *scanner);
