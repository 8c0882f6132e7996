#include "base/vector.h"

#include <string.h>

#include "base/util.h"

bool vector_grow(void *items_address, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = max_u64(wanted, max_u64(2 * *capacity, 8));
	void *items;

	memcpy(&items, items_address, sizeof(items));
	items = reallocarray(items, grown, item_size);
	if (!items)
		return false;
	memcpy(items_address, &items, sizeof(items));
	*capacity = grown;
	return true;
}
