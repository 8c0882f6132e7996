/* The user's source files, and the edits that a patch makes to them. Nothing is ever written to them. */
#pragma once

#include "dwarves.h"
#include "patch/text/tokens.h"

struct range {
	const char *start, *end;
};

/*
 * The text of `old` gives way to `text`, and then to a copy of `copied`, which is elsewhere in the file.
 *
 * Edits nest. In `{ 1, { 2, 3 } }` both lists may get a new order: the outer edit copies the inner list, and
 * the copy takes the edits along whose `construct` lies inside it.
 */
struct edit {
	struct range old;
	const char *text;	/* may be NULL */
	struct range copied;	/* may be empty */
	struct range construct; /* the body or list that it is an edit of */
	size_t owner;		/* the rank of the struct that it is for */
	size_t sequence;	/* orders the insertions at one place */
};

struct source {
	const char *real_path;
	const char *path; /* from the root; NULL if it lies elsewhere */
	const char *text; /* NULL if it cannot be read */
	size_t length;
	const char *fault;   /* why it cannot be read or edited, or NULL */
	token_vector tokens; /* see source_tokens() */
	VECTOR(struct edit) edits;
	const struct include_list *includes; /* for build/includes.c */
	size_t visit; /* for a walk over files: the number of the last one that came by */
};

struct sources {
	struct pool *pool;
	const char *root; /* where the patch applies; NULL until a file settles it */
	bool is_given;
	VECTOR(struct source *) files;
	struct map by_path; /* the key of any path that was asked for -> its source */
};

/* @directory may be NULL, for that of the first file's compilation. */
struct dwarves_error *sources_start(struct sources *sources, struct pool *pool, const char *directory);
void sources_free(struct sources *sources);

/* The regular file at @path, which may lie anywhere; NULL if there is none. */
struct source *sources_at(struct sources *sources, const char *path);

/* Likewise for a path that the compiler recorded. In a tree that has moved, it is looked for under the root.
 */
struct source *sources_recorded(struct sources *sources, const char *path);

/* The file under the root that @position is in. If there is none, NULL, with the cause in *@why. */
struct source *sources_open(struct sources *sources, const struct dwarves_position *position,
			    const char **why);

/* What follows the root in the real path @path, or NULL if it lies elsewhere. */
const char *sources_below_root(const struct sources *sources, const char *path);

/* The first token of @source; the last is a TOKEN_END. */
const struct token *source_tokens(struct pool *pool, struct source *source);

/* The token that starts at @offset, or NULL. */
const struct token *source_token_at(struct pool *pool, struct source *source, uint64_t offset);

void source_add_edit(struct pool *pool, struct source *source, struct edit edit);

/* In unified_diff.c: print the edits of @source, if it has any. */
void source_print_diff(struct pool *pool, struct source *source, struct out *out);

/* In unified_diff.c: the text of @source with the edits whose owner is less than @owner_end. */
void source_print_edited(struct source *source, size_t owner_end, struct out *out);
