#include "process/ranges.h"

#include "base/bisect.h"

size_t ranges_search(const struct range_list *list, uint64_t address)
{
	if (!list)
		return 0;

	const struct range *ranges = list->sorted.items;
	uint32_t *hint = (uint32_t *)&list->hints[(address >> 20) % RANGE_HINTS];

	if (*hint >= list->sorted.count || address < ranges[*hint].start || address >= ranges[*hint].end)
		*hint = BISECT(i, 0, list->sorted.count, ranges[i].end <= address);
	return *hint;
}

const struct mapping *ranges_mapping_at(const struct range_list *list, uint64_t address)
{
	size_t index = ranges_search(list, address);

	if (!list || index == list->sorted.count || address < list->sorted.items[index].start)
		return NULL;
	return list->sorted.items[index].mapping;
}

/* A list that has no other user, with room for two more ranges; NULL when out of memory. */
static struct range_list *make_own(struct range_list *list)
{
	size_t count = list ? list->sorted.count : 0;

	if (list && list->users == 1)
		return vector_reserve(&list->sorted, count + 2) ? list : NULL;

	struct range_list *copy = calloc(1, sizeof(*copy));

	if (!copy || !vector_reserve(&copy->sorted, count + 2) || !copy->sorted.items) {
		free(copy);
		return NULL;
	}
	for (size_t i = 0; i < count; i++)
		copy->sorted.items[i] = list->sorted.items[i];
	copy->sorted.count = count;
	copy->users = 1;
	ranges_release(list);
	return copy;
}

bool ranges_cover(struct range_list **list, struct range range)
{
	struct range_list *own = make_own(*list);

	if (!own)
		return false;
	*list = own;

	struct range *items = own->sorted.items, pieces[3];
	size_t first = ranges_search(own, range.start), end = first, count = 0;

	while (end < own->sorted.count && items[end].start < range.end)
		end++;
	if (first < end && items[first].start < range.start) {
		pieces[count] = items[first];
		pieces[count++].end = range.start;
	}
	pieces[count++] = range;
	if (first < end && items[end - 1].end > range.end) {
		pieces[count] = items[end - 1];
		pieces[count++].start = range.end;
	}
	memmove(items + first + count, items + end, (own->sorted.count - end) * sizeof(*items));
	memcpy(items + first, pieces, count * sizeof(*items));
	own->sorted.count += count - (end - first);
	return true;
}

struct range_list *ranges_share(struct range_list *list)
{
	if (list)
		list->users++;
	return list;
}

void ranges_release(struct range_list *list)
{
	if (!list || --list->users)
		return;
	vector_free(&list->sorted);
	free(list);
}
