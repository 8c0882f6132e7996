#include "base/shared_set.h"

#include <stdlib.h>

#include "base/pages.h"

enum {
	FIRST_CAPACITY = 1024
};

static void publish(struct set_table *table, struct identity *object)
{
	size_t index = object->low & table->mask;

	while (table->slots[index])
		index = (index + 1) & table->mask;
	__atomic_store_n(&table->slots[index], object, __ATOMIC_RELEASE);
}

static bool grow(struct shared_set *set)
{
	struct set_table *old = set->table;
	size_t capacity = old ? 4 * (old->mask + 1) : FIRST_CAPACITY;
	struct set_table *table = pages_zalloc(sizeof(*table) + capacity * sizeof(struct identity *));

	if (!table)
		return false;
	table->outgrown = old;
	table->mask = capacity - 1;
	for (size_t i = 0; old && i <= old->mask; i++)
		if (old->slots[i])
			publish(table, old->slots[i]);
	__atomic_store_n(&set->table, table, __ATOMIC_RELEASE);
	return true;
}

bool shared_set_insert(struct shared_set *set, struct identity *object)
{
	if ((!set->table || 2 * set->count > set->table->mask) && !grow(set))
		return false;
	publish(set->table, object);
	set->count++;
	return true;
}

void shared_set_free(struct shared_set *set)
{
	while (set->table) {
		struct set_table *outgrown = set->table->outgrown;

		free(set->table);
		set->table = outgrown;
	}
	set->count = 0;
}
