/*
 * The body of a struct as a list of items: pieces of text, each with its comments.
 *
 * Macros are not expanded, so the source alone cannot tell what an item declares. Items are cut by
 * punctuation first, and then matched with the members in the debug info. Whatever does not match plainly
 * stays where it is.
 */
#pragma once

#include "base/out.h"
#include "dwarves.h"
#include "patch/text/tokens.h"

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

struct rename {
	struct token from, to;
};

struct body {
	const char *text; /* of the whole file */
	const struct token *open, *close;
	VECTOR(struct item) items;
	VECTOR(const struct dwarves_member *) members; /* those that the source declares */
	VECTOR(struct rename) renames;
};

/* Each of these says in @why what is wrong, and returns false, if the body cannot be edited safely. */

/* Cut the tokens between body->open and body->close into items. */
bool items_cut(struct body *body, struct out *why);

/* Give each member of @type its item, and check that the source still says what the debug info does. */
bool items_match(struct body *body, const struct dwarves_model *model, const struct dwarves_type *type,
		 struct out *why);

/* Mark the items whose meaning may depend on their order. */
void items_mark_dependent(struct body *body);

/* Mark the C++ members that are initialized from each other, as far as the body shows that. */
void items_mark_construction(struct body *body);

/* Whether @item declares @member, whose name is the token @name, with the type in the debug info. */
bool item_has_type(const struct item *item, const struct token *name, const struct dwarves_member *member,
		   const struct dwarves_model *model);

/* The token after @at in its declaration, past whatever @at opens: a bracket, or template arguments. */
const struct token *item_next(const struct item *item, const struct token *at);

/* The first of @words that lies outside all brackets, or NULL. */
const struct token *item_find(const struct item *item, const char *words);

bool item_mentions(const struct item *item, const struct token *word);

void body_free(struct body *body);

#define CLASS_KEYS "struct union class enum"
