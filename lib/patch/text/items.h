/*
 * The body of a struct as a list of items: pieces of text, each with its comments.
 *
 * Items are cut by punctuation, and then each member is given to the item that its name lies in. Only an item
 * that plainly declares one member can move.
 */
#pragma once

#include "layout/layout.h"
#include "patch/text/sources.h"

enum item_kind {
	ITEM_PLAIN,	/* one declaration that ends in a semicolon; once matched, that of one member */
	ITEM_LIST,	/* several declarators */
	ITEM_OPAQUE,	/* a macro, a method or a whole conditional, with any number of members */
	ITEM_DATALESS,	/* a typedef, a static member, an access label and their like */
	ITEM_DIRECTIVE, /* #define or #undef */
};

struct item {
	enum item_kind kind;
	const struct token *first, *last;
	const char *start, *end; /* with its comments, without indentation and line end */
	size_t declarators;	 /* of an ITEM_LIST; 0 if that is not certain */
	size_t first_member, member_count;
	bool stays;
};

struct body {
	struct pool *pool;
	const char *text; /* of the whole file */
	const struct token *open, *close;
	VECTOR(struct item) items;
	const struct member *members; /* the data members */
	size_t member_count;
	struct item **item_of; /* for each of them */
	const char *fault;     /* why one of the functions below returned false */
};

#define SOURCE_IS_STALE "the source has changed since the build"

/* The opening brace of the definition of @name, NULL for an unnamed struct, if one starts at @key. */
const struct token *definition_brace(const struct token *key, const char *name);

/* Cut the tokens between body->open and body->close into items. */
bool items_cut(struct body *body);

/* Give each member its item. Member i has its name at @offsets[i] in the file, as a compiler has told. */
bool items_match(struct body *body, const uint32_t *offsets);

/* Without a compiler: find each member by its name, and check that the source says what the debug info does.
 */
bool items_match_by_name(struct body *body, const struct dwarves_model *model);

/* The item that the byte @at is part of, or NULL. */
struct item *item_at(const struct body *body, const char *at);

/* Mark the items that cannot move as text: all that are not plain, and those that go with a #define. */
void items_mark_fixed(struct body *body);

/* Whether a comment above @item seems to be about the members that follow it too. */
bool item_heads_group(const struct body *body, const struct item *item);

/* Whether @item declares @member, whose name is the token @name, with the type in the debug info. */
bool item_has_type(struct pool *pool, const struct item *item, const struct token *name,
		   const struct dwarves_member *member, const struct dwarves_model *model);

/* The token after @at in its declaration, past whatever @at opens: a bracket, or template arguments. */
const struct token *item_next(const struct item *item, const struct token *at);

/* The first of @words that lies outside all brackets, or NULL. */
const struct token *item_find(const struct item *item, const char *words);

bool item_mentions(const struct item *item, const struct token *word);

#define CLASS_KEYS "struct union class enum"
