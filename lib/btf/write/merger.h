/*
 * The state of a merge, for merge*.c.
 *
 * The records to be merged, called "own", are first given the numbers and string offsets that they would have
 * as split BTF. A name that the base has gets the base's offset, so equal names are equal words from then on.
 * Functions that return false have left the cause in `error`.
 */
#pragma once

#include "btf/format/blob.h"
#include "btf/format/numbers.h"

struct bucket_entry {
	uint32_t id;
	uint32_t hash;
	uint32_t next; /* 1 + the index of the entry that was added before it, or 0 */
};

struct merger {
	struct blob *own;	 /* its strings keep their old offsets, which start at first_own_name */
	const struct blob *base; /* or NULL */
	uint32_t first_own, end; /* numbers */
	uint32_t first_own_name;
	uint8_t *shared_names; /* a bit for each string offset of the base: an own record has that name */

	/* The records that others may be merged into, by merger_hash(). */
	uint32_t *buckets;
	uint32_t bucket_mask;
	VECTOR(struct bucket_entry) entries;
	word_list named_in_base; /* its structs, unions and enums that have a shared name */

	uint32_t *merged_into; /* by number, or 0; in the base, only declarations are ever merged */

	/* Of the comparison that is under way: see merge_structs.c. */
	uint32_t *assumed; /* by number: the own record that it is taken to equal, or 0 */
	word_list assumptions, pending;
	bool completes_base;

	struct dwarves_error *error;
};

static inline const struct btf_type *merger_record(const struct merger *merger, uint32_t id)
{
	if (id < merger->first_own)
		return blob_record(merger->base, id);
	return blob_record(merger->own, id - merger->first_own + 1);
}

/* What @id has been merged into, or @id. */
static inline uint32_t merger_find(const struct merger *merger, uint32_t id)
{
	while (merger->merged_into[id])
		id = merger->merged_into[id];
	return id;
}

static inline bool merger_check_memory(struct merger *merger, bool succeeded)
{
	if (!succeeded && !merger->error)
		merger->error = error_no_memory();
	return succeeded;
}

/* merge_names.c */

/* A small number for the own string at the old @offset. All but the first take two bytes or more. */
static inline size_t name_index(size_t offset)
{
	return (offset + 1) / 2;
}

/* Give the own records their new string offsets, and fill shared_names. */
bool merge_names(struct merger *merger);

/* merge.c */

/* Of a struct or union, all but the types of its members; of any other record, all of it. */
uint32_t merger_hash(const struct btf_type *record);
bool merger_offer(struct merger *merger, uint32_t id, uint32_t hash);

/* Steps through the records that were offered with @hash, the newest first. Start with NULL. */
const struct bucket_entry *merger_next(const struct merger *merger, uint32_t hash,
				       const struct bucket_entry *entry);

/* merge_structs.c */

bool merge_structs(struct merger *merger);
