/* Copying some records of a blob to another, under new numbers. False means that memory ran out. */
#pragma once

#include "btf/format/blob.h"
#include "btf/format/numbers.h"

struct copier {
	const struct blob *source;
	uint32_t *new_ids; /* by old number; until the caller numbers them, 1 for those that are marked */
	/* Whether what a record refers to is left unmarked. May be NULL. */
	bool (*is_leaf)(const struct blob *source, uint32_t id);
	struct blob *target;
	struct map strings; /* old offset -> the one in the target */
	word_list pending;
};

bool copier_start(struct copier *copier, const struct blob *source, struct blob *target);
void copier_free(struct copier *copier);

/* Mark @id, and all that it leads to. */
bool copier_mark(struct copier *copier, uint32_t id);

/* Append @record, which has the numbers and offsets of the source, to the target. */
bool copier_add(struct copier *copier, const struct btf_type *record);
