#include "model/alike.h"

#include <string.h>

/* Past these, types count as different, which only costs a repeat in the output. */
#define MOST_STEPS 20000
#define MOST_RIVALS 16

static bool alike(const struct dwarves_type *a, const struct dwarves_type *b, bool by_value, unsigned *steps);

static bool fields_alike(const struct dwarves_type *a, const struct dwarves_type *b, unsigned *steps)
{
	for (uint32_t i = 0; i < a->key.field_count; i++) {
		struct field field = a->fields[i];

		field.type = b->fields[i].type;
		if (memcmp(&field, &b->fields[i], sizeof(field)) != 0 ||
		    !alike(a->fields[i].type, field.type, kind_is_aggregate(a->key.kind), steps))
			return false;
	}
	for (uint32_t i = 0; i < a->key.enumerator_count; i++)
		if (a->enumerators[i].name != b->enumerators[i].name ||
		    a->enumerators[i].value != b->enumerators[i].value)
			return false;
	return true;
}

static bool alike(const struct dwarves_type *a, const struct dwarves_type *b, bool by_value, unsigned *steps)
{
	if (a == b)
		return true;
	if (++*steps > MOST_STEPS || a->key.kind != b->key.kind)
		return false;
	if (a->key.kind == DWARVES_TYPEDEF && !by_value)
		return a->key.name == b->key.name && a->key.scope == b->key.scope;

	struct type_key key = a->key;

	key.target = b->key.target;
	if (memcmp(&key, &b->key, sizeof(key)) != 0 || !a->key.target != !b->key.target)
		return false;
	if (key.kind == DWARVES_TYPEDEF)
		return alike(type_strip(a), type_strip(b), true, steps);
	if (key.target && !alike(a->key.target, key.target, by_value && kind_wraps_target(key.kind), steps))
		return false;
	return fields_alike(a, b, steps);
}

bool types_read_alike(const struct dwarves_type *a, const struct dwarves_type *b)
{
	unsigned steps = 0;

	/* A typedef that is shown itself shows its target. */
	if (a->key.kind == DWARVES_TYPEDEF && b->key.kind == DWARVES_TYPEDEF &&
	    !alike(a->key.target, b->key.target, true, &steps))
		return false;
	return alike(a, b, true, &steps);
}

struct rival {
	const struct dwarves_type *type;
	const struct rival *next;
	unsigned count;
};

bool alike_link(struct dwarves_model *model)
{
	struct arena arena = { 0 };
	struct map rivals = { 0 };
	bool sound = true;

	for (size_t i = 0; i < model->listed.count && sound; i++) {
		struct dwarves_type *type = model->listed.items[i];
		const uint64_t traits[] = { (uintptr_t)type->key.name, (uintptr_t)type->key.scope,
					    type->key.size };

		if (!type->key.name)
			continue;

		uint64_t key = identity_of(traits, sizeof(traits), 0).low;
		const struct rival *first = map_get(&rivals, key), *rival = first;

		while (rival && !types_read_alike(rival->type, type))
			rival = rival->next;
		if (rival) {
			type->listing->first_alike = rival->type;
		} else if (!first || first->count < MOST_RIVALS) {
			rival = arena_copy(&arena,
					   &(struct rival){ type, first, first ? first->count + 1 : 1 },
					   sizeof(*rival));
			sound = rival && map_put(&rivals, key, rival);
		}
	}
	map_free(&rivals);
	arena_free(&arena);
	return sound;
}
