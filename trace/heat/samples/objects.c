#include "heat/samples/objects.h"

enum {
	MOST_OVERLAPS = 32 /* that are looked at for one address */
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

void objects_add(struct objects *objects, struct object object)
{
	struct object *last = objects->all.count ? &objects->all.items[objects->all.count - 1] : NULL;

	if (last && are_same_object(last, &object)) {
		extend(&last->seen, object.seen);
		last->is_in_frame |= object.is_in_frame;
	} else {
		types_check(objects->types,
			    objects->all.count < NO_OBJECT && vector_push(&objects->all, object));
	}
}

void objects_free(struct objects *objects)
{
	vector_free(&objects->all);
	map_free(&objects->reused_types);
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

static void land_in(struct objects *objects, const struct object *object, uint64_t address, unsigned width,
		    struct landing *out)
{
	land(objects->types,
	     (struct pointer){ .shape = object->shape, .offset = (int64_t)(address - object->start.offset) },
	     width, out);
}

static bool holds(struct objects *objects, const struct object *outer, const struct object *inner)
{
	struct landing landing;

	land_in(objects, outer, inner->start.offset, 0, &landing);
	return landing_has(objects->types, &landing, (struct pointer){ .shape = inner->shape });
}

static void contest(struct objects *objects, struct object *object)
{
	object->is_contested = true;
	types_check(objects->types, map_put(&objects->reused_types, (uintptr_t)object->shape, object->shape));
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
		contest(objects, &all[i]);
		contest(objects, object);
	}
}

void objects_finish(struct objects *objects)
{
	size_t count = objects->all.count;

	vector_sort(&objects->all, compare_objects);
	objects->all.count = 0;
	for (size_t i = 0; i < count; i++)
		objects_add(objects, objects->all.items[i]);
	for (uint32_t i = 0; i < objects->all.count; i++)
		link_overlaps(objects, i);
}

/* The last object that starts at @location or before it, or NO_OBJECT. */
static uint32_t last_up_to(const struct objects *objects, struct memory_identity location)
{
	uint32_t count = 0;

	for (uint32_t end = objects->all.count; count < end;) {
		uint32_t middle = count + (end - count) / 2;

		if (compare_identities(objects->all.items[middle].start, location) <= 0)
			count = middle + 1;
		else
			end = middle;
	}
	return count - 1;
}

static bool is_believed(const struct objects *objects, const struct object *object,
			const struct object_question *question, enum fit fit)
{
	bool is_at_same_time =
		object->seen.first <= question->time.last && question->time.first <= object->seen.last;

	if (object->variable)
		return true;
	/* Between two samples of it, something else may have been there that holds the same struct. */
	if (object->is_contested && question->record.shape)
		return false;
	if (is_at_same_time)
		return true;
	return question->allows_other_times && !object->is_in_frame && fit == FIT_EXACT &&
	       !map_get(&objects->reused_types, (uintptr_t)object->shape);
}

struct object_answer objects_find(struct objects *objects, const struct object_question *question)
{
	struct object_answer answer = { .record.shape = NULL };
	struct heat_types *types = objects->types;
	struct landing landings[2], *best = NULL, *next = landings;
	const struct object *all = objects->all.items;
	unsigned seen = 0;

	for (uint32_t i = last_up_to(objects, question->location);
	     i != NO_OBJECT && seen++ < 2 * MOST_OVERLAPS; i = all[i].previous_open) {
		if (!covers(&all[i], question->location) ||
		    (!all[i].variable && all[i].shape == question->record.shape))
			continue;
		answer.variable = all[i].variable ?: answer.variable;
		land_in(objects, &all[i], question->location.offset, question->width, next);
		if (!next->record_count || !is_believed(objects, &all[i], question, next->fit) ||
		    (question->record.shape && !landing_has(types, next, question->record)) ||
		    (best && landing_has(types, best, next->records[0])))
			continue;
		answer.is_conflict |= best && !landing_has(types, next, best->records[0]);
		best = next;
		next = &landings[best == landings];
	}
	if (best && !answer.is_conflict)
		answer.record = best->records[0];
	return answer;
}
