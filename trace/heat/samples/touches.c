#include "heat/samples/touches.h"

#include <string.h>

#include "base/pages.h"
#include "base/radix_sort.h"

enum {
	FEWEST_FRESH = 1 << 14, /* that are merged at a time. It is more once there are more touches. */
	FETCHED_AHEAD = 16,
};

#define MOST_TOUCHES min_u64(UINT32_MAX, SIZE_MAX / sizeof(struct touch))

struct merger {
	struct touches *touches;
	const struct touch *earlier; /* may lie in `merged`, far enough ahead */
	struct touch *merged;
	size_t count;
	size_t first_at_address; /* of those that have the address of the last */
	uint32_t *latest;	 /* for each bucket that has a sighting, one more than the index of a touch */
	size_t bucket_count;
};

static int compare_addresses(const struct touch *touch, uint32_t owner_number, uint64_t offset)
{
	return COMPARE(touch->owner_number, owner_number) ?: COMPARE(touch->offset, offset);
}

static struct touch *append(struct merger *merger, const struct touch *touch)
{
	struct touch *copy = &merger->merged[merger->count];

	memmove(copy, touch, sizeof(*copy));
	if (merger->count && compare_addresses(copy - 1, copy->owner_number, copy->offset))
		merger->first_at_address = merger->count;
	merger->count++;
	if (copy->bucket < merger->bucket_count)
		merger->latest[copy->bucket] = merger->count;
	return copy;
}

/* One whose count is full is passed over, and another is made. */
static struct touch *touch_for(struct merger *merger, const struct sighting *sighting)
{
	uint32_t number = merger->latest[sighting->bucket];
	struct touch *touch = number > merger->first_at_address ? &merger->merged[number - 1] : NULL;

	if (touch && touch->offset == sighting->offset && touch->samples < UINT32_MAX)
		return touch;
	return append(merger, &(struct touch){ .offset = sighting->offset,
					       .time = { .first = sighting->time, .last = sighting->time },
					       .bucket = sighting->bucket,
					       .owner_number = sighting->owner_number });
}

static bool count_sighting(struct merger *merger, const struct sighting *sighting)
{
	struct touches *touches = merger->touches;
	struct touch *touch = touch_for(merger, sighting);

	touch->samples++;
	touch->period += sighting->period;
	touch->time.first = min_u64(touch->time.first, sighting->time);
	touch->time.last = max_u64(touch->time.last, sighting->time);
	if (!sighting->latency && sighting->level == HEAT_LEVEL_COUNT)
		return true;
	if (!touch->service) {
		if (!vector_push(&touches->services, (struct service){ .latency = 0 }))
			return false;
		touch->service = touches->services.count;
	}
	service_count(&touches->services.items[touch->service - 1], sighting->latency, sighting->level);
	return true;
}

/* The indexes of @sightings by owner and offset, as values. NULL when out of memory. */
static struct keyed *order_by_address(const sighting_list *sightings)
{
	struct keyed *order = pages_alloc(sightings->count * sizeof(*order));
	bool has_several_owners = false;

	for (size_t i = 0; order && i < sightings->count; i++) {
		const struct sighting *sighting = &sightings->items[i];

		order[i] = (struct keyed){ .key = sighting->offset,
					   .value = (uint64_t)sighting->owner_number << 32 | i };
		has_several_owners |= sighting->owner_number != sightings->items->owner_number;
	}

	bool is_sorted = order && radix_sort(order, sightings->count, sizeof(*order));

	for (size_t i = 0; is_sorted && i < sightings->count; i++)
		order[i] = (struct keyed){ .key = order[i].value >> 32, .value = (uint32_t)order[i].value };
	if (is_sorted && (!has_several_owners || radix_sort(order, sightings->count, sizeof(*order))))
		return order;
	free(order);
	return NULL;
}

static bool merge_in_order(struct merger *merger, const struct keyed *order)
{
	const struct touches *touches = merger->touches;
	const sighting_list *sightings = &touches->handed_over;
	const struct touch *earlier = merger->earlier;
	size_t taken = 0;

	for (size_t i = 0; i < sightings->count; i++) {
		const struct sighting *sighting = &sightings->items[order[i].value];

		if (i + FETCHED_AHEAD < sightings->count)
			__builtin_prefetch(&sightings->items[order[i + FETCHED_AHEAD].value]);
		while (taken < touches->all.count &&
		       compare_addresses(&earlier[taken], sighting->owner_number, sighting->offset) <= 0)
			append(merger, &earlier[taken++]);
		if (!count_sighting(merger, sighting))
			return false;
	}
	while (taken < touches->all.count)
		append(merger, &earlier[taken++]);
	return true;
}

/* New memory costs more than moving, so the touches step aside within their own if there is room. */
static bool make_room(struct merger *merger, size_t *capacity)
{
	const struct touches *touches = merger->touches;
	size_t count = touches->all.count, added = touches->handed_over.count;

	if (count + added <= *capacity) {
		merger->merged = touches->all.items;
		merger->earlier =
			memmove(merger->merged + added, merger->merged, count * sizeof(*merger->merged));
		return true;
	}
	*capacity = 2 * (count + added);
	merger->earlier = touches->all.items;
	merger->merged = *capacity < MOST_TOUCHES ? pages_alloc(*capacity * sizeof(*merger->merged)) : NULL;
	return merger->merged;
}

static void *merge(void *context)
{
	struct touches *touches = context;
	struct keyed *order = order_by_address(&touches->handed_over);
	struct merger merger = { .touches = touches };
	size_t capacity = touches->all.capacity;

	for (size_t i = 0; i < touches->handed_over.count; i++)
		merger.bucket_count = max_u64(merger.bucket_count, touches->handed_over.items[i].bucket + 1);
	merger.latest = calloc(merger.bucket_count + 1, sizeof(*merger.latest));
	touches->is_out_of_memory |=
		!(order && merger.latest && make_room(&merger, &capacity) && merge_in_order(&merger, order));
	if (merger.merged) {
		if (merger.merged != touches->all.items)
			free(touches->all.items);
		touches->all =
			(touch_list){ .items = merger.merged, .count = merger.count, .capacity = capacity };
	}
	free(order);
	free(merger.latest);
	return NULL;
}

void touches_flush(struct touches *touches)
{
	if (!touches->fresh.count)
		return;
	errand_wait(&touches->merging);

	sighting_list emptied = touches->handed_over;

	touches->handed_over = touches->fresh;
	touches->fresh = emptied;
	touches->fresh.count = 0;
	touches->most_fresh = touches->all.count / 2;
	errand_start(&touches->merging, merge, touches);
}

bool touches_add(struct touches *touches, struct sighting sighting)
{
	size_t count = touches->fresh.count, enough = max_u64(touches->most_fresh, FEWEST_FRESH);

	/* The last merge is waited for only when it is far behind. */
	if (count >= enough && count % FEWEST_FRESH == 0 &&
	    (count >= 2 * enough || errand_is_idle(&touches->merging)))
		touches_flush(touches);
	return vector_push(&touches->fresh, sighting);
}

bool touches_finish(struct touches *touches)
{
	errand_wait(&touches->merging);
	vector_free(&touches->fresh);
	vector_free(&touches->handed_over);
	return !touches->is_out_of_memory;
}

void touches_free(struct touches *touches)
{
	touches_finish(touches);
	vector_free(&touches->all);
	vector_free(&touches->services);
}
