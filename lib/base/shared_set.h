/*
 * A set of objects that threads search without a lock. Each object starts with its identity, a 128-bit hash
 * of its content. Insertions must exclude each other; a search that runs beside one may miss the new object,
 * so a miss is repeated under the inserters' lock.
 */
#pragma once

#include "base/util.h"

struct identity {
	uint64_t low, high;
};

struct set_table {
	struct set_table *outgrown; /* kept, since a search may still be in it */
	size_t mask;
	struct identity *slots[];
};

/* A zeroed set is empty. */
struct shared_set {
	struct set_table *table;
	size_t count;
};

static inline void *shared_set_find(const struct shared_set *set, struct identity identity)
{
	const struct set_table *table = __atomic_load_n(&set->table, __ATOMIC_ACQUIRE);

	if (unlikely(!table))
		return NULL;
	for (size_t index = identity.low & table->mask;; index = (index + 1) & table->mask) {
		struct identity *object = __atomic_load_n(&table->slots[index], __ATOMIC_ACQUIRE);

		if (!object || (object->low == identity.low && object->high == identity.high))
			return object;
	}
}

/* @object is complete, and not in the set yet. False when out of memory. */
bool shared_set_insert(struct shared_set *set, struct identity *object);

/* Frees the tables, not the objects. */
void shared_set_free(struct shared_set *set);
