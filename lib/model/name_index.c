#include "model/name_index.h"

#include "base/bisect.h"

enum {
	LONGEST_PLAIN_CHAIN = 32,
	MOST_PLAIN_SEARCHES = 64, /* of a long chain; an index costs about as much */
};

struct indexed_name {
	uint64_t key;
	const struct dwarves_type *type;
};

/* Of one long chain. It does not change once it is built. */
struct chain_index {
	unsigned searches;
	VECTOR(struct indexed_name) names; /* by key, then in the order of the input */
	struct chain_index *next;
};

/* Made on demand, under the model's lock. */
struct name_index {
	struct map by_stem;
	struct chain_index *first;
};

enum {
	SEED_NAME,
	SEED_SCOPE,
};

/* FNV-1a. */
static uint64_t hash_without_spaces(struct words name, uint64_t seed)
{
	uint64_t hash = 0xcbf29ce484222325 + seed;

	for (const char *at = name.start; at < name.end; at++)
		if (*at != ' ')
			hash = (hash ^ (unsigned char)*at) * 0x100000001b3;
	return hash;
}

static struct words before_arguments(struct words name)
{
	name.end = memchr(name.start, '<', words_length(name)) ?: name.end;
	return name;
}

uint64_t name_stem_hash(struct words name)
{
	return hash_without_spaces(before_arguments(name), SEED_NAME);
}

static int compare_order(const struct dwarves_type *a, const struct dwarves_type *b)
{
	return COMPARE(a->first_unit, b->first_unit) ?: COMPARE(a->listing->sequence, b->listing->sequence);
}

static int compare_names(const void *left, const void *right)
{
	const struct indexed_name *a = left, *b = right;

	return COMPARE(a->key, b->key) ?: compare_order(a->type, b->type);
}

static bool add_name(struct chain_index *index, const struct dwarves_type *type, struct words name,
		     uint64_t seed)
{
	return vector_push(&index->names,
			   (struct indexed_name){ .key = hash_without_spaces(name, seed), .type = type });
}

static bool add_type(struct chain_index *index, const struct dwarves_type *type)
{
	for (const struct scope *scope = type->key.scope; scope; scope = scope->parent) {
		struct words name = words_of(scope->name), stem = before_arguments(name);

		if (!add_name(index, type, stem, SEED_SCOPE) ||
		    (stem.end != name.end && !add_name(index, type, name, SEED_SCOPE)))
			return false;
	}
	return add_name(index, type, words_of(type->key.name), SEED_NAME);
}

/* Without memory the index stays empty, and the chain is walked. */
static void build(struct chain_index *index, const struct dwarves_type *chain)
{
	size_t kept = 0;

	for (; chain; chain = chain->listing->next_namesake) {
		if (!add_type(index, chain)) {
			vector_free(&index->names);
			return;
		}
	}
	vector_sort(&index->names, compare_names);
	/* A type in a::a has that key twice. */
	for (size_t i = 0; i < index->names.count; i++)
		if (!kept || compare_names(&index->names.items[kept - 1], &index->names.items[i]) != 0)
			index->names.items[kept++] = index->names.items[i];
	index->names.count = kept;
}

static struct chain_index *index_for(struct dwarves_model *model, const struct dwarves_type *chain)
{
	if (!model->name_index && !(model->name_index = calloc(1, sizeof(*model->name_index))))
		return NULL;

	struct name_index *all = model->name_index;
	struct chain_index *index = map_get(&all->by_stem, (uintptr_t)chain);

	if (index)
		return index;
	index = calloc(1, sizeof(*index));
	if (!index || !map_put(&all->by_stem, (uintptr_t)chain, index)) {
		free(index);
		return NULL;
	}
	index->next = all->first;
	all->first = index;
	return index;
}

/* Count a search of @chain. Returns its index, if it has earned one. */
static const struct chain_index *count_search(const struct dwarves_model *model,
					      const struct dwarves_type *chain)
{
	struct dwarves_model *shared = (struct dwarves_model *)model;
	const struct dwarves_type *far = chain;

	for (unsigned i = 0; far && i < LONGEST_PLAIN_CHAIN; i++)
		far = far->listing->next_namesake;
	if (!far)
		return NULL;
	pthread_mutex_lock(&shared->lock);

	struct chain_index *index = index_for(shared, chain);

	if (index && index->searches < MOST_PLAIN_SEARCHES && ++index->searches == MOST_PLAIN_SEARCHES)
		build(index, chain);
	if (index && !index->names.count)
		index = NULL;
	pthread_mutex_unlock(&shared->lock);
	return index;
}

static bool is_passed(const struct indexed_name *name, uint64_t key, const struct dwarves_type *previous)
{
	if (name->key != key)
		return name->key < key;
	return previous && compare_order(name->type, previous) <= 0;
}

/* The first name with a greater key than @key, or with that key and a type after @previous, which may be
 * NULL. */
static const struct indexed_name *first_after(const struct chain_index *index, uint64_t key,
					      const struct dwarves_type *previous)
{
	size_t low = BISECT(i, 0, index->names.count, is_passed(&index->names.items[i], key, previous));

	return &index->names.items[low];
}

/* Make @walk the types with this key, if those are fewer. */
static void narrow(struct namesakes *walk, const struct chain_index *index, uint64_t key,
		   const struct dwarves_type *previous)
{
	const struct indexed_name *first = first_after(index, key, previous),
				  *end = first_after(index, key + 1, NULL);

	if (!walk->indexed || end - first < walk->end - walk->indexed)
		*walk = (struct namesakes){ .indexed = first, .end = end };
}

struct namesakes namesakes_start(const struct dwarves_model *model, struct words scopes, struct words name,
				 bool is_exact, const struct dwarves_type *previous)
{
	const struct dwarves_type *chain = map_get(&model->names, name_stem_hash(name));
	struct namesakes walk = { .chained = previous ? previous->listing->next_namesake : chain };
	bool has_exact_arguments = is_exact && before_arguments(name).end != name.end;
	const struct chain_index *index =
		has_exact_arguments || words_length(scopes) ? count_search(model, chain) : NULL;

	if (index && has_exact_arguments)
		narrow(&walk, index, hash_without_spaces(name, SEED_NAME), previous);
	for (struct words rest; index && (rest = cxx_name_inner_parts(scopes)).start; scopes = rest) {
		struct words part = { .start = scopes.start, .end = rest.start - strlen("::") };

		if (words_length(part))
			narrow(&walk, index,
			       hash_without_spaces(is_exact ? part : before_arguments(part), SEED_SCOPE),
			       previous);
	}
	return walk;
}

const struct dwarves_type *namesakes_next(struct namesakes *walk)
{
	const struct dwarves_type *type = walk->chained;

	if (walk->indexed)
		return walk->indexed < walk->end ? walk->indexed++->type : NULL;
	walk->chained = type ? type->listing->next_namesake : NULL;
	return type;
}

void name_index_free(struct name_index *index)
{
	if (!index)
		return;
	for (struct chain_index *each = index->first, *next; each; each = next) {
		next = each->next;
		vector_free(&each->names);
		free(each);
	}
	map_free(&index->by_stem);
	free(index);
}
