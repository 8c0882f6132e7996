/* Remembering each answer of a file. A profiler asks about the same few addresses millions of times. */
#pragma once

#include "file/file.h"

/* One thing, or an array of `count` pointers. It lasts as long as the file. Zeroed, it is nothing. */
struct answer {
	const void *items;
	size_t count;
};

struct question;

/* Work out an answer, under the file's lock and on a deep stack. It starts zeroed. */
typedef struct dwarves_error *answerer(struct dwarves_file *file, const struct question *question,
				       struct answer *answer);

/* What the fields mean is up to the answerer. */
struct question {
	answerer *answer;
	uint64_t number, end;
	const struct dwarves_type *type;
	const struct dwarves_scope *scope;
	const char *text;
};

/* Takes the lock only if the question is new. After an error, which is not remembered, *@answer is zeroed. */
struct dwarves_error *memo_ask(struct dwarves_file *file, const struct question *question,
			       struct answer *answer);

/* The same for an answerer. */
struct dwarves_error *memo_ask_locked(struct dwarves_file *file, const struct question *question,
				      struct answer *answer);

typedef VECTOR(const void *) pointer_list;

/* Make an answer of @list, and free that. @is_whole is false if memory ran out while it was filled. */
struct dwarves_error *answer_from_list(struct dwarves_file *file, pointer_list *list, bool is_whole,
				       struct answer *answer);
