/*
 * Which structs and unions are the same.
 *
 * They refer to each other in cycles, so no hash can tell. To compare an own struct with a candidate, we
 * assume that the two are equal, and then that their members' types are, and so on. If nothing contradicts
 * that, all the pairs are merged at once. Given
 *
 *	own:   struct file { struct inode *inode; };   struct inode;
 *	base:  struct file { struct inode *inode; };   struct inode { struct file *last; };
 *
 * the files are equal if the pointers are, and those if the inodes are. A declaration equals any definition
 * of its name, so that holds, and the own `struct inode;` is merged into the base's definition as well.
 */
#include <inttypes.h>

#include "btf/write/merger.h"

enum {
	MOST_TWINS = 500, /* inside one struct; past that it is not merged, which costs only room */
};

/* Whether the two are equal in all but the types that they refer to. */
static bool have_same_shape(const struct btf_type *one, const struct btf_type *other)
{
	const uint32_t *a = (const uint32_t *)one, *b = (const uint32_t *)other;

	if (one->name_off != other->name_off || one->info != other->info ||
	    (!record_refers(one) && one->size != other->size))
		return false;

	struct word_run types = record_item_types(one);

	for (size_t at = RECORD_WORDS, end = record_words(one), skipped = types.first; at < end; at++) {
		if (at == skipped && at < types.end)
			skipped += types.step;
		else if (a[at] != b[at])
			return false;
	}
	return true;
}

/* Whether two own records differ only in their numbers, as structs do that differed only in alignment. */
static bool are_twins(const struct merger *merger, uint32_t one, uint32_t other, unsigned *visits_left)
{
	const struct btf_type *a = merger_record(merger, one), *b = merger_record(merger, other);

	if (one == other)
		return true;
	if (!btf_is_composite(a) || !have_same_shape(a, b) || !*visits_left)
		return false;
	--*visits_left;
	for (uint32_t i = 0; i < record_item_count(a); i++)
		if (!are_twins(merger, btf_members(a)[i].type, btf_members(b)[i].type, visits_left))
			return false;
	return true;
}

static bool declares(const struct btf_type *declaration, const struct btf_type *definition)
{
	if (declaration->name_off != definition->name_off)
		return false;
	if (btf_is_fwd(declaration))
		return btf_kflag(declaration) ? btf_is_union(definition) : btf_is_struct(definition);
	return btf_is_any_enum(declaration) && !record_item_count(declaration) && btf_is_any_enum(definition);
}

static bool push_pair(struct merger *merger, uint32_t own, uint32_t candidate, bool from_base)
{
	if (unlikely(from_base && candidate >= merger->first_own)) {
		merger->error = error_new(
			"its base is damaged: it refers to type %" PRIu32 ", which is not there", candidate);
		return false;
	}
	return merger_check_memory(merger, vector_push(&merger->pending, own) &&
						   vector_push(&merger->pending, candidate));
}

/* The last is pushed first, so that a difference in an early member is found early. */
static bool push_parts(struct merger *merger, const struct btf_type *own, uint32_t candidate)
{
	const struct btf_type *other = merger_record(merger, candidate);
	const uint32_t *a = (const uint32_t *)own, *b = (const uint32_t *)other;
	struct word_run types = record_item_types(own);
	bool from_base = candidate < merger->first_own;

	for (size_t i = types.first < types.end ? divide_up(types.end - types.first, types.step) : 0; i--;)
		if (!push_pair(merger, a[types.first + i * types.step], b[types.first + i * types.step],
			       from_base))
			return false;
	return !record_refers(own) || push_pair(merger, own->type, other->type, from_base);
}

/* Assume that the two are equal, and queue what follows from it. False if they cannot be. */
static bool assume(struct merger *merger, uint32_t own, uint32_t candidate)
{
	uint32_t known = merger_find(merger, candidate);

	if (merger_find(merger, own) == known)
		return true;
	if (!own || !candidate)
		return false;
	/* A declaration that was resolved earlier stands for its definition. */
	if (btf_is_fwd(merger_record(merger, candidate)) && !btf_is_fwd(merger_record(merger, known)))
		candidate = known;
	if (merger->assumed[candidate])
		return are_twins(merger, merger->assumed[candidate], own, &(unsigned){ MOST_TWINS });
	if (!merger_check_memory(merger, vector_push(&merger->assumptions, candidate)))
		return false;
	merger->assumed[candidate] = own;

	const struct btf_type *a = merger_record(merger, own), *b = merger_record(merger, candidate);

	if (declares(b, a)) {
		merger->completes_base |= btf_is_fwd(b) && candidate < merger->first_own;
		return true;
	}
	return declares(a, b) || (have_same_shape(a, b) && push_parts(merger, a, candidate));
}

/* The assumptions stay for draw_conclusions(). */
static bool are_equal(struct merger *merger, uint32_t own, uint32_t candidate)
{
	word_list *pending = &merger->pending;

	while (merger->assumptions.count)
		merger->assumed[merger->assumptions.items[--merger->assumptions.count]] = 0;
	merger->completes_base = false;
	pending->count = 0;

	bool holds = assume(merger, own, candidate);

	while (holds && pending->count) {
		pending->count -= 2;
		holds = assume(merger, pending->items[pending->count], pending->items[pending->count + 1]);
	}
	return holds;
}

/* The structs before @current have had their turn: those that are not merged by now never will be. */
static void draw_conclusions(struct merger *merger, uint32_t current)
{
	for (size_t i = 0; i < merger->assumptions.count; i++) {
		uint32_t candidate = merger->assumptions.items[i];
		uint32_t own = merger_find(merger, merger->assumed[candidate]),
			 other = merger_find(merger, candidate);
		const struct btf_type *a = merger_record(merger, own), *b = merger_record(merger, other);

		if (btf_is_fwd(b) && !btf_is_fwd(a))
			merger->merged_into[other] = own;
		else if (merger->completes_base || btf_is_fwd(b))
			continue;
		else if (btf_is_fwd(a) || (btf_is_composite(a) && own >= current && other < current))
			merger->merged_into[own] = other;
	}
}

/*
 * A module may define what its base only declares. The first struct that shows this stays in the module,
 * where it leads to the definition. From then on the declaration counts as that definition.
 */
static bool merge_struct(struct merger *merger, uint32_t id)
{
	const struct btf_type *record = merger_record(merger, id);
	uint32_t hash = merger_hash(record);

	for (const struct bucket_entry *entry = NULL;
	     !merger->error && (entry = merger_next(merger, hash, entry));) {
		if (!have_same_shape(record, merger_record(merger, entry->id)) ||
		    !are_equal(merger, id, entry->id))
			continue;
		draw_conclusions(merger, id);
		if (!merger->completes_base)
			return true;
	}
	return !merger->error && merger_offer(merger, id, hash);
}

bool merge_structs(struct merger *merger)
{
	merger->assumed = calloc(merger->end, sizeof(*merger->assumed));
	if (!merger_check_memory(merger, merger->assumed))
		return false;
	for (uint32_t id = merger->first_own; id < merger->end; id++)
		if (btf_is_composite(merger_record(merger, id)) && !merger->merged_into[id] &&
		    !merge_struct(merger, id))
			return false;
	return true;
}
