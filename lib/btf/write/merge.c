/*
 * The steps of a merge: names; the records that refer to nothing; structs and unions; the declarations that
 * are left; and last all other records, which are equal if their words are, once what they refer to is
 * merged.
 */
#include "btf/write/merge.h"

#include "btf/write/merger.h"

#define SEVERAL UINT32_MAX /* in place of the number of the one definition that has some name */

uint32_t merger_hash(const struct btf_type *record)
{
	const uint32_t *words = (const uint32_t *)record;
	uint64_t hash = 0;

	if (btf_is_composite(record)) {
		hash = (uint64_t)record->name_off << 32 | record->size;
		for (uint32_t i = 0; i < record_item_count(record); i++)
			hash = hash * XXH_PRIME64_1 + btf_members(record)[i].name_off +
			       btf_members(record)[i].offset;
	} else {
		for (size_t at = 0, end = record_words(record); at < end; at++)
			hash = hash * XXH_PRIME64_1 + words[at];
	}
	return (hash ^ hash >> 32) * XXH_PRIME64_2 >> 32;
}

bool merger_offer(struct merger *merger, uint32_t id, uint32_t hash)
{
	uint32_t *bucket = &merger->buckets[hash & merger->bucket_mask];
	struct bucket_entry entry = { .id = id, .hash = hash, .next = *bucket };

	if (!merger_check_memory(merger, vector_push(&merger->entries, entry)))
		return false;
	*bucket = merger->entries.count;
	return true;
}

const struct bucket_entry *merger_next(const struct merger *merger, uint32_t hash,
				       const struct bucket_entry *entry)
{
	for (uint32_t next = entry ? entry->next : merger->buckets[hash & merger->bucket_mask]; next;
	     next = entry->next) {
		entry = &merger->entries.items[next - 1];
		if (entry->hash == hash)
			return entry;
	}
	return NULL;
}

static uint32_t *own_words(const struct merger *merger, uint32_t id)
{
	return (uint32_t *)merger_record(merger, id);
}

/* Replace each type number in the own record @id by what @change makes of it. */
static ALWAYS_INLINE void change_types(const struct merger *merger, uint32_t id,
				       uint32_t (*change)(const struct merger *merger, uint32_t id))
{
	uint32_t *words = own_words(merger, id);
	struct btf_type *record = (struct btf_type *)words;
	struct word_run types = record_item_types(record);

	if (record_refers(record))
		record->type = change(merger, record->type);
	for (size_t at = types.first; at < types.end; at += types.step)
		words[at] = change(merger, words[at]);
}

static uint32_t after_base(const struct merger *merger, uint32_t id)
{
	return id ? id + merger->first_own - 1 : 0;
}

static bool is_shared(const struct merger *merger, uint32_t name)
{
	return name < merger->first_own_name && (merger->shared_names[name / 8] & 1 << name % 8);
}

static bool is_never_merged(const struct btf_type *record)
{
	return btf_is_var(record) || btf_is_datasec(record) || btf_is_void(record);
}

static bool has_only_shared_item_names(const struct merger *merger, const struct btf_type *record)
{
	struct word_run names = record_item_names(record);

	for (size_t at = names.first; at < names.end; at += names.step)
		if (!is_shared(merger, ((const uint32_t *)record)[at]))
			return false;
	return true;
}

/* Most records of the base have a name that no own record has, and are not looked at again. */
static bool offer_base(struct merger *merger)
{
	for (uint32_t id = 1; id < merger->first_own; id++) {
		const struct btf_type *record = blob_record(merger->base, id);

		if (!is_shared(merger, record->name_off) || is_never_merged(record))
			continue;
		if (record->name_off && (btf_is_composite(record) || btf_is_any_enum(record)) &&
		    !merger_check_memory(merger, vector_push(&merger->named_in_base, id)))
			return false;
		if (has_only_shared_item_names(merger, record) &&
		    !merger_offer(merger, id, merger_hash(record)))
			return false;
	}
	return true;
}

/* Merge @id into a record that has the same words, or else offer it. */
static bool merge_exactly(struct merger *merger, uint32_t id)
{
	const struct btf_type *record = merger_record(merger, id);
	uint32_t hash = merger_hash(record);

	for (const struct bucket_entry *entry = NULL; (entry = merger_next(merger, hash, entry));) {
		const struct btf_type *other = merger_record(merger, entry->id);

		if (other->info == record->info &&
		    !memcmp(other, record, record_words(record) * sizeof(uint32_t))) {
			merger->merged_into[id] = entry->id;
			return true;
		}
	}
	return merger_offer(merger, id, hash);
}

static bool is_leaf(const struct btf_type *record)
{
	return btf_is_int(record) || btf_is_float(record) || btf_is_any_enum(record) || btf_is_fwd(record);
}

static bool merge_leaves(struct merger *merger)
{
	for (uint32_t id = merger->first_own; id < merger->end; id++)
		if (is_leaf(merger_record(merger, id)) && !merge_exactly(merger, id))
			return false;
	return true;
}

static bool is_declaration(const struct btf_type *record)
{
	return btf_is_fwd(record) || (btf_is_any_enum(record) && !record_item_count(record));
}

/* Structs and unions share their names, as in C. Enums have other keys. */
static uint64_t tag_key(const struct btf_type *record)
{
	return (uint64_t)record->name_off << 1 | btf_is_any_enum(record);
}

static bool note_definition(const struct merger *merger, struct map *by_name, uint32_t id)
{
	const struct btf_type *record = merger_record(merger, id);

	if (!record->name_off || merger->merged_into[id] || is_declaration(record) ||
	    (!btf_is_composite(record) && !btf_is_any_enum(record)))
		return true;
	return map_put_number(by_name, tag_key(record), map_get(by_name, tag_key(record)) ? SEVERAL : id);
}

/* Merge each own declaration that is left into the definition of its name, if there is just one. */
static bool merge_declarations(struct merger *merger)
{
	struct map by_name = { 0 };
	bool has_memory = true;

	for (size_t i = 0; has_memory && i < merger->named_in_base.count; i++)
		has_memory = note_definition(merger, &by_name, merger->named_in_base.items[i]);
	for (uint32_t id = merger->first_own; has_memory && id < merger->end; id++)
		has_memory = note_definition(merger, &by_name, id);
	for (uint32_t id = merger->first_own; has_memory && id < merger->end; id++) {
		const struct btf_type *record = merger_record(merger, id);
		bool is_open = is_declaration(record) && !merger->merged_into[id];
		uint32_t definition = is_open ? map_get_number(&by_name, tag_key(record)) : 0;

		if (!definition || definition == SEVERAL)
			continue;
		if (!btf_is_fwd(record) ||
		    btf_kflag(record) == btf_is_union(merger_record(merger, definition)))
			merger->merged_into[id] = definition;
	}
	map_free(&by_name);
	return merger_check_memory(merger, has_memory);
}

static bool merge_references(struct merger *merger)
{
	for (uint32_t id = merger->first_own; id < merger->end; id++) {
		const struct btf_type *record = merger_record(merger, id);

		if (is_leaf(record) || btf_is_composite(record) || is_never_merged(record))
			continue;
		change_types(merger, id, merger_find);
		if (!merge_exactly(merger, id))
			return false;
	}
	return true;
}

/* Once the comparisons are over, `assumed` holds the final numbers of the own records that stay. */
static uint32_t final_number(const struct merger *merger, uint32_t id)
{
	id = merger_find(merger, id);
	return id < merger->first_own ? id : merger->assumed[id];
}

/* Change the string offset at @word to one in @out. @offsets remembers them, by name_index(). */
static bool keep_name(const struct merger *merger, uint32_t *word, uint32_t *offsets, struct blob *out)
{
	if (!*word || *word < merger->first_own_name)
		return true;

	uint32_t old = *word - merger->first_own_name, *offset = &offsets[name_index(old)];

	if (!*offset && !blob_add_string(out, blob_string(merger->own, old), offset))
		return false;
	*word = *offset;
	return true;
}

static bool keep_record(const struct merger *merger, uint32_t id, uint32_t *offsets, struct blob *out)
{
	uint32_t *words = own_words(merger, id);
	struct word_run names = record_item_names((const struct btf_type *)words);
	bool has_memory = keep_name(merger, &words[0], offsets, out);

	for (size_t at = names.first; has_memory && at < names.end; at += names.step)
		has_memory = keep_name(merger, &words[at], offsets, out);
	change_types(merger, id, final_number);
	return has_memory && blob_add_record(out, words);
}

static bool copy_survivors(struct merger *merger, struct blob *out)
{
	uint32_t *offsets = calloc(name_index(merger->own->strings.count) + 1, sizeof(*offsets));
	uint32_t next = merger->first_own, empty;
	bool has_memory = offsets && (merger->base || blob_add_string(out, "", &empty));

	for (uint32_t id = merger->first_own; id < merger->end; id++)
		merger->assumed[id] = merger->merged_into[id] ? 0 : next++;
	for (uint32_t id = merger->first_own; has_memory && id < merger->end; id++)
		has_memory = merger->merged_into[id] || keep_record(merger, id, offsets, out);
	free(offsets);
	return merger_check_memory(merger, has_memory);
}

static bool start(struct merger *merger)
{
	/* Of the base, about a quarter is offered: the pointers, qualifiers and arrays, which have no names.
	 */
	size_t expected = merger->own->starts.count + merger->first_own / 4, count = 1;

	while (count < expected)
		count *= 2;
	merger->bucket_mask = count - 1;
	merger->buckets = calloc(count, sizeof(*merger->buckets));
	merger->merged_into = calloc(merger->end, sizeof(*merger->merged_into));
	for (uint32_t id = merger->first_own; merger->base && id < merger->end; id++)
		change_types(merger, id, after_base);
	return merger_check_memory(merger, merger->buckets && merger->merged_into &&
						   vector_reserve(&merger->entries, count));
}

struct dwarves_error *merge(struct blob *whole, const struct blob *base, struct blob *out)
{
	struct merger merger = { .own = whole,
				 .base = base,
				 .first_own = base ? blob_end_id(base) : 1,
				 .first_own_name = base ? base->strings.count : 0 };

	merger.end = merger.first_own + whole->starts.count;
	out->base = base;
	if (start(&merger) && merge_names(&merger) && offer_base(&merger) && merge_leaves(&merger) &&
	    merge_structs(&merger) && merge_declarations(&merger) && merge_references(&merger))
		copy_survivors(&merger, out);
	free(merger.shared_names);
	free(merger.buckets);
	free(merger.merged_into);
	free(merger.assumed);
	vector_free(&merger.entries);
	vector_free(&merger.named_in_base);
	vector_free(&merger.assumptions);
	vector_free(&merger.pending);
	return merger.error;
}
