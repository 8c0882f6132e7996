/* Lists that name members by their order, or must follow it: initializers, and the lists of constructors. */
#pragma once

#include "patch/text/sources.h"

enum list_kind {
	LIST_C_POSITIONAL,   /* `{ 1, 2 }` in C: it gets designators */
	LIST_CXX_POSITIONAL, /* in C++, where it must be complete; this and the others are put in the new
				order */
	LIST_CXX_DESIGNATED,
	LIST_CONSTRUCTOR,
};

struct list_element {
	uint32_t member;
	bool is_designated;
	struct range text;   /* with the comments before it */
	struct range remark; /* what follows it and its comma on its line */
	const char *first_token;
};

struct list {
	enum list_kind kind;
	struct source *source;
	struct range construct;
	struct list_element *elements;
	size_t count;
	bool moves_remarks;
};

/* For each element, a compiler tells these numbers. */
enum {
	LIST_MEMBER,
	LIST_OFFSET,
	LIST_IS_DESIGNATED,
	LIST_NUMBERS
};

/*
 * Find the text of the elements of @list, whose kind and source are set. It starts at @offset: with its
 * brace, or with the first member of a constructor's list. False unless the text plainly has these elements,
 * which is not so if a macro makes several of them or a conditional lies between them.
 */
bool list_read(struct pool *pool, struct list *list, uint64_t offset, const uint32_t *numbers, size_t count);

struct member;

/* Add the edits that keep the meaning of @list once member i is at @places[i]. False if it needs none. */
bool list_to_edits(struct pool *pool, const struct list *list, const struct member *members,
		   const uint32_t *places, size_t owner);
