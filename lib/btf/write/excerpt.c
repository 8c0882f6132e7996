#include "btf/write/excerpt.h"

enum {
	DEEPEST_LOOK = 64, /* beyond it, a type is taken in: too much does no harm */
};

enum verdict {
	UNSEEN,
	MAY_MATCH,
	CANNOT_MATCH,
};

struct sieve {
	const struct blob *base;
	bool *is_shared;   /* by string offset */
	uint8_t *verdicts; /* by number */
	unsigned depth;
};

/* Steps through the strings that a blob itself holds. Start with just the blob. */
struct string_walk {
	const struct blob *blob;
	size_t next;
	uint32_t offset;
	const char *text;
	uint64_t key;
};

static bool next_string(struct string_walk *walk)
{
	if (walk->next >= walk->blob->strings.count)
		return false;
	walk->offset = walk->next + (walk->blob->base ? walk->blob->base->strings.count : 0);
	walk->text = blob_string(walk->blob, walk->offset);

	size_t length = strlen(walk->text);

	walk->key = name_key(walk->text, length);
	walk->next += length + 1;
	return true;
}

static bool find_shared_names(struct excerpt *excerpt, const struct blob *module, bool *is_shared)
{
	struct map names = { 0 };
	bool sound = true;

	for (struct string_walk walk = { module }; sound && next_string(&walk);)
		sound = map_put(&names, walk.key, walk.text);
	for (struct string_walk walk = { excerpt->base }; sound && next_string(&walk);) {
		const char *name = map_get(&names, walk.key);

		is_shared[walk.offset] = name && strcmp(name, walk.text) == 0;
		sound = !is_shared[walk.offset] || map_put_number(&excerpt->shared, walk.key, walk.offset);
	}
	map_free(&names);
	return sound;
}

static bool may_match(struct sieve *sieve, uint32_t id);

/* NOLINTNEXTLINE(readability-non-const-parameter): other visitors change the word. */
static bool part_may_match(void *context, uint32_t *word, bool is_string)
{
	struct sieve *sieve = context;

	return !*word || (is_string ? sieve->is_shared[*word] : may_match(sieve, *word));
}

/* A name is enough, since a declaration in the module may stand for the base's definition. */
static bool may_match(struct sieve *sieve, uint32_t id)
{
	const struct btf_type *record = blob_record(sieve->base, id);

	if (record->name_off)
		return sieve->is_shared[record->name_off];
	if (sieve->verdicts[id] == UNSEEN && sieve->depth < DEEPEST_LOOK) {
		sieve->verdicts[id] = MAY_MATCH;
		sieve->depth++;
		if (!record_visit((uint32_t *)record, part_may_match, sieve))
			sieve->verdicts[id] = CANNOT_MATCH;
		sieve->depth--;
	}
	return sieve->verdicts[id] != CANNOT_MATCH;
}

/* Variables and their sections are never merged, and a tag would bring in whatever has one of that name. */
static bool is_candidate(struct sieve *sieve, uint32_t id)
{
	const struct btf_type *record = blob_record(sieve->base, id);

	if (btf_is_var(record) || btf_is_datasec(record) || !may_match(sieve, id))
		return false;
	return !(btf_is_decl_tag(record) || btf_is_type_tag(record)) ||
	       part_may_match(sieve, (uint32_t *)&record->type, false);
}

/* A record that libbpf may be too old to read is replaced by one that equals nothing. */
static const struct btf_type *readable_record(const struct blob *base, uint32_t id)
{
	static const struct btf_type unmatched = { .info = RECORD_INFO(BTF_KIND_FLOAT, 0, false) };
	const struct btf_type *record = blob_record(base, id);

	return btf_is_void(record) || record_item_count(record) > RECORD_ITEM_LIMIT ? &unmatched : record;
}

static bool copy_marked(struct excerpt *excerpt, struct copier *copier)
{
	uint32_t empty;
	bool sound = blob_add_string(&excerpt->blob, "", &empty) && vector_push(&excerpt->base_ids, 0);

	for (uint32_t id = 1; sound && id < blob_end_id(excerpt->base); id++) {
		if (!copier->new_ids[id])
			continue;
		copier->new_ids[id] = excerpt->base_ids.count;
		sound = vector_push(&excerpt->base_ids, id);
	}
	for (size_t i = 1; sound && i < excerpt->base_ids.count; i++)
		sound = copier_add(copier, readable_record(excerpt->base, excerpt->base_ids.items[i]));
	return sound;
}

bool excerpt_make(struct excerpt *excerpt, const struct blob *base, const struct blob *module)
{
	struct sieve sieve = { base, calloc(base->strings.count, sizeof(bool)),
			       calloc(blob_end_id(base), 1) };
	struct copier copier;

	excerpt->base = base;

	bool sound = copier_start(&copier, base, &excerpt->blob) && sieve.is_shared && sieve.verdicts &&
		     find_shared_names(excerpt, module, sieve.is_shared);

	for (uint32_t id = 1; sound && id < blob_end_id(base); id++)
		sound = !is_candidate(&sieve, id) || copier_mark(&copier, id);
	sound = sound && copy_marked(excerpt, &copier);
	copier_free(&copier);
	free(sieve.is_shared);
	free(sieve.verdicts);
	return sound;
}

static bool reuse_base_names(const struct excerpt *excerpt, const struct blob *blob, struct copier *copier)
{
	for (struct string_walk walk = { blob }; next_string(&walk);) {
		uint32_t offset = map_get_number(&excerpt->shared, walk.key);

		if (strcmp(blob_string(excerpt->base, offset), walk.text) == 0 &&
		    !map_put_number(&copier->strings, walk.offset, offset))
			return false;
	}
	return true;
}

bool excerpt_rebase(const struct excerpt *excerpt, const struct blob *split, struct blob *out)
{
	uint32_t first = blob_first_id(split);
	struct copier copier;
	bool sound = copier_start(&copier, split, out) &&
		     reuse_base_names(excerpt, &excerpt->blob, &copier) &&
		     reuse_base_names(excerpt, split, &copier);

	out->base = excerpt->base;
	for (uint32_t id = 1; sound && id < blob_end_id(split); id++)
		copier.new_ids[id] =
			id < first ? excerpt->base_ids.items[id] : id - first + blob_first_id(out);
	for (uint32_t id = first; sound && id < blob_end_id(split); id++)
		sound = copier_add(&copier, blob_record(split, id));
	copier_free(&copier);
	return sound;
}

void excerpt_free(struct excerpt *excerpt)
{
	blob_free(&excerpt->blob);
	vector_free(&excerpt->base_ids);
	map_free(&excerpt->shared);
}
