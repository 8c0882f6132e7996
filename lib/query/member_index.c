#include "query/member_index.h"

#include "base/hash.h"
#include "base/vector.h"
#include "query/path.h"

enum {
	FEWEST_MEMBERS_TO_INDEX = 64
};

/* A name and a path that starts with it have one key: `rows` and `rows[1].v`, `Base<int>` and `Base.x`. */
static uint64_t key_of(const struct layout *layout, const char *text)
{
	return XXH3_64bits_withSeed(text, strcspn(text, ".[<"), (uintptr_t)layout);
}

struct learning {
	struct member_index *index;
	const struct layout *layout;
	VECTOR(const struct member *) pending;
	struct map opened; /* anonymous types whose names an earlier member has brought */
};

static bool open_anonymous(struct learning *learning, const struct member *member)
{
	const struct member_position position = position_at_start(member->info.type);
	const struct layout *inner = position_body(&position)->layout;

	if (!inner || map_get(&learning->opened, (uintptr_t)inner))
		return true;
	for (uint32_t i = 0; i < inner->count; i++)
		if (!vector_push(&learning->pending, &inner->members[i]))
			return false;
	return map_put(&learning->opened, (uintptr_t)inner, inner);
}

static bool learn_member(struct learning *learning, const struct member *outermost)
{
	struct map *firsts = &learning->index->firsts;
	bool has_memory = vector_push(&learning->pending, outermost);

	while (has_memory && learning->pending.count) {
		const struct member *member = learning->pending.items[--learning->pending.count];
		const char *name = member_path_name(member);

		if (name && !map_get(firsts, key_of(learning->layout, name)))
			has_memory = map_put(firsts, key_of(learning->layout, name), outermost);
		if (has_memory && !member->info.name)
			has_memory = open_anonymous(learning, member);
	}
	return has_memory;
}

static bool learn(struct member_index *index, const struct layout *layout)
{
	struct learning learning = { .index = index, .layout = layout };
	bool has_memory = map_put(&index->learned, (uintptr_t)layout, layout);

	for (uint32_t i = 0; has_memory && i < layout->count; i++)
		if (!member_has(&layout->members[i], DWARVES_MEMBER_BASE))
			has_memory = learn_member(&learning, &layout->members[i]);
	vector_free(&learning.pending);
	map_free(&learning.opened);
	return has_memory;
}

uint32_t member_index_start(struct member_index *index, const struct layout *layout, const char *path)
{
	if (!index || !layout || layout->count < FEWEST_MEMBERS_TO_INDEX)
		return 0;
	if (!index->lacks_memory && !map_get(&index->learned, (uintptr_t)layout))
		index->lacks_memory = !learn(index, layout);
	if (index->lacks_memory)
		return 0;

	const struct member *first = map_get(&index->firsts, key_of(layout, path));

	if (!first)
		return layout->count;

	/* Two structs might share a hash. */
	uintptr_t distance = (uintptr_t)first - (uintptr_t)layout->members;

	return distance < layout->count * sizeof(*first) ? distance / sizeof(*first) : 0;
}

void member_index_free(struct member_index *index)
{
	map_free(&index->firsts);
	map_free(&index->learned);
}
