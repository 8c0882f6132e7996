#include "btf/write/copier.h"

bool copier_start(struct copier *copier, const struct blob *source, struct blob *target)
{
	*copier = (struct copier){ .source = source,
				   .new_ids = calloc(blob_end_id(source), sizeof(uint32_t)),
				   .target = target };
	return copier->new_ids;
}

void copier_free(struct copier *copier)
{
	free(copier->new_ids);
	map_free(&copier->strings);
	vector_free(&copier->pending);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): other visitors change the word. */
static bool mark(void *context, uint32_t *word, bool is_string)
{
	struct copier *copier = context;

	if (is_string || !*word || copier->new_ids[*word])
		return true;
	copier->new_ids[*word] = 1;
	return (copier->is_leaf && copier->is_leaf(copier->source, *word)) ||
	       vector_push(&copier->pending, *word);
}

bool copier_mark(struct copier *copier, uint32_t id)
{
	bool sound = mark(copier, &id, false);

	while (sound && copier->pending.count) {
		id = copier->pending.items[--copier->pending.count];
		sound = record_visit((uint32_t *)blob_record(copier->source, id), mark, copier);
	}
	return sound;
}

static bool renumber(void *context, uint32_t *word, bool is_string)
{
	struct copier *copier = context;
	uint32_t old = *word;

	*word = is_string ? map_get_number(&copier->strings, old) : copier->new_ids[old];
	if (!old || *word)
		return true;
	return blob_add_string(copier->target, blob_string(copier->source, old), word) &&
	       map_put_number(&copier->strings, old, *word);
}

bool copier_add(struct copier *copier, const struct btf_type *record)
{
	size_t start = copier->target->words.count;

	return blob_add_record(copier->target, (const uint32_t *)record) &&
	       record_visit(&copier->target->words.items[start], renumber, copier);
}
