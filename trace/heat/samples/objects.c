#include "heat/samples/objects.h"

#include <string.h>

#include "base/bisect.h"
#include "base/pages.h"
#include "base/radix_sort.h"

enum {
	MOST_OVERLAPS = 32, /* that are looked at for one address */
	RECENT_OBJECTS = 4, /* that a new one is compared with */
	KNOWN_LANDING_BITS = 10,
	STEADY_SAMPLES = 8,   /* an object needs so many, and so many for each of a rival's */
	MOMENT = 1000 * 1000, /* in nanoseconds */
};

struct known_landing {
	const struct shape *shape;
	uint64_t offset;
	unsigned width;
	struct landing landing;
};

#define NO_OBJECT UINT32_MAX

static bool are_same_object(const struct object *a, const struct object *b)
{
	return a->start.owner == b->start.owner && a->start.offset == b->start.offset &&
	       a->shape == b->shape && a->variable == b->variable;
}

static void extend(struct lifetime *lifetime, struct lifetime more)
{
	lifetime->first = min_u64(lifetime->first, more.first);
	lifetime->last = max_u64(lifetime->last, more.last);
}

static bool overlap(struct lifetime a, struct lifetime b)
{
	return a.first <= b.last && b.first <= a.last;
}

bool objects_reserve(struct objects *objects, size_t count)
{
	objects->all.items = pages_alloc((count + 1) * sizeof(*objects->all.items));
	objects->all.capacity = objects->all.items ? count + 1 : 0;
	return objects->all.items;
}

void objects_add(struct objects *objects, struct object object)
{
	for (size_t back = 1; back <= RECENT_OBJECTS && back <= objects->all.count; back++) {
		struct object *recent = &objects->all.items[objects->all.count - back];

		if (are_same_object(recent, &object)) {
			extend(&recent->seen, object.seen);
			recent->samples = min_u64(recent->samples + object.samples, UINT16_MAX);
			recent->is_on_stack |= object.is_on_stack;
			return;
		}
	}
	types_check(objects->types, objects->all.count < NO_OBJECT && vector_push(&objects->all, object));
}

void objects_free(struct objects *objects)
{
	vector_free(&objects->all);
	map_free(&objects->reused_types);
	free(objects->landings);
}

static int compare_identities(struct memory_identity a, struct memory_identity b)
{
	return COMPARE(a.owner, b.owner) ?: COMPARE(a.offset, b.offset);
}

static int compare_objects(const void *left, const void *right)
{
	const struct object *a = left, *b = right;

	return compare_identities(a->start, b->start) ?: COMPARE(b->size, a->size) ?: COMPARE(!a->variable, !b->variable)
		       ?: COMPARE(a->shape->serial, b->shape->serial);
}

static bool covers(const struct object *object, struct memory_identity location)
{
	return object->start.owner == location.owner && location.offset - object->start.offset < object->size;
}

/* It lasts until the next call. */
static const struct landing *land_in(struct objects *objects, const struct object *object, uint64_t address,
				     unsigned width)
{
	uint64_t offset = address - object->start.offset;
	uint64_t hash =
		((offset << 8 | (uint8_t)width) ^ (uint64_t)object->shape->serial << 40) * 0x9e3779b97f4a7c15;
	struct known_landing *known = &objects->landings[hash >> (64 - KNOWN_LANDING_BITS)];

	if (known->shape != object->shape || known->offset != offset || known->width != width) {
		known->shape = object->shape;
		known->offset = offset;
		known->width = width;
		land(objects->types, (struct pointer){ .shape = object->shape, .offset = (int64_t)offset },
		     width, &known->landing);
	}
	return &known->landing;
}

static bool holds(struct objects *objects, const struct object *outer, const struct object *inner)
{
	return landing_has(objects->types, land_in(objects, outer, inner->start.offset, 0),
			   (struct pointer){ .shape = inner->shape });
}

static void contest(struct objects *objects, struct object *object, const struct object *rival)
{
	object->has_rival |=
		overlap(object->seen, rival->seen) && object->samples < STEADY_SAMPLES * rival->samples;
	if (!object->is_contested)
		types_check(objects->types,
			    map_put(&objects->reused_types, (uintptr_t)object->shape, object->shape));
	object->is_contested = true;
}

static void link_overlaps(struct objects *objects, uint32_t index)
{
	struct object *all = objects->all.items, *object = &all[index];
	unsigned seen = 0;

	object->previous_open = NO_OBJECT;
	for (uint32_t i = index - 1; i != NO_OBJECT && seen < MOST_OVERLAPS; i = all[i].previous_open) {
		if (!covers(&all[i], object->start))
			continue;
		if (!seen++)
			object->previous_open = i;
		if (all[i].variable || object->variable || holds(objects, &all[i], object) ||
		    (all[i].start.offset == object->start.offset && holds(objects, object, &all[i])))
			continue;
		contest(objects, &all[i], object);
		contest(objects, object, &all[i]);
	}
}

/* Put at each place the object whose index @order has there. */
static void permute(struct object *all, struct keyed *order, size_t count)
{
	for (size_t first = 0; first < count; first++) {
		if (order[first].value == first)
			continue;

		const struct object displaced = all[first];

		for (size_t place = first, source; order[place].value != place; place = source) {
			source = order[place].value;
			all[place] = source == first ? displaced : all[source];
			order[place].value = place;
		}
	}
}

/* By address first, which leaves only a few at a time to compare. False when out of memory. */
static bool sort_objects(struct objects *objects)
{
	struct object *all = objects->all.items;
	size_t count = objects->all.count;
	struct keyed *order = pages_alloc((count + 1) * sizeof(*order));
	bool is_whole = order;

	for (size_t i = 0; is_whole && i < count; i++)
		order[i] = (struct keyed){ .key = all[i].start.offset, .value = i };
	is_whole = is_whole && radix_sort(order, count, sizeof(*order));
	for (size_t i = 0; is_whole && i < count; i++)
		order[i].key = all[order[i].value].start.owner;
	is_whole = is_whole && radix_sort(order, count, sizeof(*order));
	if (is_whole)
		permute(all, order, count);
	for (size_t first = 0, end = 0; is_whole && first < count; first = end) {
		while (++end < count && !compare_identities(all[end].start, all[first].start))
			continue;
		if (end - first > 1)
			qsort(all + first, end - first, sizeof(*all), compare_objects);
	}
	free(order);
	return is_whole;
}

bool objects_finish(struct objects *objects)
{
	size_t count = objects->all.count;

	objects->landings = calloc((size_t)1 << KNOWN_LANDING_BITS, sizeof(*objects->landings));

	bool is_ready = objects->landings && sort_objects(objects);

	objects->all.count = 0;
	for (size_t i = 0; is_ready && i < count; i++)
		objects_add(objects, objects->all.items[i]);
	for (uint32_t i = 0; i < objects->all.count; i++)
		link_overlaps(objects, i);
	for (size_t i = 0; objects->reused_types.count && i < objects->all.count; i++)
		objects->all.items[i].is_type_reused =
			map_get(&objects->reused_types, (uintptr_t)objects->all.items[i].shape);
	return is_ready;
}

static bool starts_up_to(const struct objects *objects, uint32_t index, struct memory_identity location)
{
	return index < objects->all.count &&
	       compare_identities(objects->all.items[index].start, location) <= 0;
}

/* The last object that starts at @location or before it, or NO_OBJECT. */
static uint32_t last_up_to(struct objects *objects, struct memory_identity location)
{
	uint32_t count = 0, end = objects->all.count, near = objects->last_found;

	if (starts_up_to(objects, near, location)) {
		count = near + 1;
		if (end - count > RECENT_OBJECTS && !starts_up_to(objects, count + RECENT_OBJECTS, location))
			end = count + RECENT_OBJECTS;
	}
	return objects->last_found = BISECT(i, count, end, starts_up_to(objects, i, location)) - 1;
}

/* For an object whose memory others may have had between its samples. */
static bool was_there(const struct object *object, struct lifetime time)
{
	struct lifetime seen = object->seen;

	if (object->has_rival)
		return false;
	if (object->samples >= STEADY_SAMPLES)
		return overlap(seen, time);
	return seen.first <= time.first && time.last <= seen.last && seen.last - seen.first <= MOMENT;
}

/* How well an access must fit a member of @object for that to be believed; more than FIT_EXACT if it never
 * is. */
static unsigned least_fit(const struct object *object, const struct object_question *question)
{
	const unsigned never = FIT_EXACT + 1;

	if (object->variable)
		return FIT_NONE;
	/* Between two samples of it, something else may have been there that holds the same struct. */
	if (question->wants_only_globals || (object->is_contested && question->record.shape))
		return never;
	if (object->is_on_stack || object->is_type_reused) {
		bool is_place_enough = question->record.shape || !question->width;

		if (!was_there(object, question->time))
			return never;
		return is_place_enough ? FIT_NONE : FIT_EXACT;
	}
	if (overlap(object->seen, question->time))
		return FIT_NONE;
	return question->allows_other_times ? FIT_EXACT : never;
}

struct object_answer objects_find(struct objects *objects, const struct object_question *question)
{
	struct object_answer answer = { .record.shape = NULL };
	struct heat_types *types = objects->types;
	const struct object *all = objects->all.items;
	struct landing best;
	unsigned seen = 0;

	best.record_count = 0;
	for (uint32_t i = last_up_to(objects, question->location);
	     i != NO_OBJECT && seen++ < 2 * MOST_OVERLAPS; i = all[i].previous_open) {
		unsigned needed = least_fit(&all[i], question);

		if (needed > FIT_EXACT || !covers(&all[i], question->location) ||
		    (!all[i].variable && all[i].shape == question->record.shape))
			continue;

		const struct landing *next =
			land_in(objects, &all[i], question->location.offset, question->width);

		answer.variable = all[i].variable ?: answer.variable;
		if (!next->record_count || next->fit < needed ||
		    (question->record.shape && !landing_has(types, next, question->record)) ||
		    landing_has(types, &best, next->records[0]))
			continue;
		answer.is_conflict |= best.record_count && !landing_has(types, next, best.records[0]);
		best.record_count = next->record_count;
		memcpy(best.records, next->records, next->record_count * sizeof(*best.records));
	}
	if (best.record_count && !answer.is_conflict)
		answer.record = best.records[0];
	return answer;
}
