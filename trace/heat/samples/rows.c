/* After the last sample: naming touches by the objects at their addresses, and adding everything up in rows.
 */
#include <string.h>

#include "heat/samples/tally.h"

static const struct bucket *bucket_of(const struct heat *heat, const struct touch *touch)
{
	return heat->buckets.items[touch->bucket];
}

static struct memory_identity location_of(const struct heat *heat, const struct touch *touch)
{
	return (struct memory_identity){ .owner = bucket_of(heat, touch)->owner, .offset = touch->offset };
}

static int compare_owners(const void *left, const void *right)
{
	return COMPARE((*(struct bucket *const *)left)->owner, (*(struct bucket *const *)right)->owner);
}

static int compare_touches(const void *left, const void *right)
{
	const struct touch *a = left, *b = right;

	return COMPARE(a->owner_rank, b->owner_rank) ?: COMPARE(a->offset, b->offset) ?: COMPARE(a->bucket, b->bucket);
}

/* By location. To follow each touch to its bucket would miss the cache in every comparison. */
static bool sort_touches(struct heat *heat)
{
	size_t count = heat->buckets.count;
	struct bucket **by_owner = calloc(count + 1, sizeof(*by_owner));
	uint32_t *ranks = calloc(count + 1, sizeof(*ranks));
	bool has_memory = by_owner && ranks;

	if (has_memory && count) {
		qsort(memcpy(by_owner, heat->buckets.items, count * sizeof(*by_owner)), count,
		      sizeof(*by_owner), compare_owners);
		for (size_t i = 1; i < count; i++)
			ranks[by_owner[i]->index] = ranks[by_owner[i - 1]->index] +
						    (by_owner[i]->owner != by_owner[i - 1]->owner);
		for (size_t i = 0; i < heat->touches.count; i++)
			heat->touches.items[i].owner_rank = ranks[heat->touches.items[i].bucket];
		vector_sort(&heat->touches, compare_touches);
	}
	free(by_owner);
	free(ranks);
	return has_memory;
}

/* Where the object starts that the instruction of @touch names, or 0. An index hides that. */
static uint64_t shown_object(const struct heat_access *access, const struct touch *touch)
{
	if (access->outcome != HEAT_MEMBER || (access->flags & HEAT_INDEXED))
		return 0;
	return touch->offset - access->offset;
}

static void add_shown_objects(struct heat *heat)
{
	for (size_t i = 0; i < heat->globals.count; i++) {
		const struct global *global = heat->globals.items[i].global;

		/* What a CPU uses is a copy of it. */
		if (!global->is_per_cpu)
			objects_add(&heat->objects, (struct object){ .start = heat->globals.items[i].start,
								     .size = global->size,
								     .shape = global->shape,
								     .variable = global->name });
	}
	for (size_t i = 0; i < heat->touches.count; i++) {
		const struct touch *touch = &heat->touches.items[i];
		const struct bucket *bucket = bucket_of(heat, touch);
		const struct heat_access *access = bucket->site->access;
		uint64_t start = shown_object(access, touch);

		/* A prefetch may point anywhere. */
		if (start && !(access->flags & HEAT_PREFETCH))
			objects_add(&heat->objects,
				    (struct object){ .start = { .owner = bucket->owner, .offset = start },
						     .size = access->member->type->size,
						     .shape = shape_of_identity(access->member->type),
						     .seen = touch->time,
						     .is_in_frame = access->flags & HEAT_IN_FRAME });
	}
}

/* The row of @bucket as its instruction alone would have it, without counts. */
static struct heat_row row_of_bucket(const struct bucket *bucket)
{
	const struct heat_access *access = bucket->site->access;
	struct heat_row row = { .site = bucket->site,
				.pid = bucket->task->pid,
				.tid = bucket->task->tid,
				.outcome = access->outcome,
				.reason = access->reason,
				.flags = bucket->flags | access->flags,
				.member = access->member,
				.variable = access->variable,
				.offset = access->offset };

	if (row.outcome == HEAT_UNKNOWN && (bucket->is_no_access || bucket->is_on_stack)) {
		row.outcome = bucket->is_no_access ? HEAT_NO_ACCESS : HEAT_STACK;
		row.reason = HEAT_NO_REASON;
	}
	return row;
}

static struct object_question question_for(const struct heat *heat, const struct touch *touch)
{
	const struct bucket *bucket = bucket_of(heat, touch);
	const struct heat_access *access = bucket->site->access;
	/* Without debug information, this may be free() or memcpy(), at work on what is no such object yet.
	 */
	struct object_question question = { .location = location_of(heat, touch),
					    .width = access->width,
					    .time = touch->time,
					    .allows_other_times = !bucket->is_on_stack &&
								  access->reason != HEAT_NO_DEBUG_INFO };

	if (access->outcome == HEAT_MEMBER)
		question.record = (struct pointer){ .shape = shape_of_identity(access->member->type),
						    .offset = (int64_t)access->offset };
	return question;
}

/* Improve @row by what lies at the address of @touch. Returns where the object starts, or 0. */
static uint64_t name_by_address(struct heat *heat, const struct touch *touch, struct heat_row *row)
{
	const struct heat_access *access = row->site->access;
	struct object_question question = question_for(heat, touch);

	/* Which element it is, only the object can tell; and then the member must be the same. */
	if (access->flags & HEAT_INDEXED)
		question.record.shape = NULL;

	if (access->outcome == HEAT_STACK)
		return 0;

	struct object_answer answer = objects_find(&heat->objects, &question);
	const struct heat_member *member =
		answer.record.shape ? member_at(heat->types, answer.record, access->width) : NULL;

	row->variable = answer.variable ?: row->variable;
	if (member && (!(access->flags & HEAT_INDEXED) || member == row->member)) {
		row->is_by_address = member != row->member;
		row->outcome = HEAT_MEMBER;
		row->reason = HEAT_NO_REASON;
		row->member = member;
		row->offset = answer.record.offset;
		return touch->offset - answer.record.offset;
	}
	if (row->outcome == HEAT_UNKNOWN && (answer.is_conflict || answer.variable))
		row->reason = answer.is_conflict ? HEAT_CONFLICT : HEAT_NOT_IN_STRUCT;
	return shown_object(access, touch);
}

struct indexed_row {
	struct heat_row row;
	uint32_t index;
};

/* The row that is like @wanted, which is added if there is none. NULL when out of memory. */
static struct indexed_row *find_row(struct heat *heat, struct map *index, const struct heat_row *wanted)
{
	uint64_t key =
		hash_word(hash_word(0, (uintptr_t)wanted->site), (uint64_t)wanted->pid << 32 | wanted->tid);

	key = hash_word(hash_word(key, (uintptr_t)wanted->member), (uintptr_t)wanted->variable);
	key = hash_word(key, (uint64_t)wanted->flags << 32 | wanted->reason << 8 | wanted->outcome);

	struct indexed_row *found = map_get(index, key);

	if (found) {
		found->row.offset = min_u64(found->row.offset, wanted->offset);
		return found;
	}
	found = types_allocate(heat->types, sizeof(*found));
	if (!found)
		return NULL;
	*found = (struct indexed_row){ .row = *wanted, .index = heat->rows.count };
	return vector_push(&heat->rows, &found->row) && map_put(index, key, found) ? found : NULL;
}

static void add_service(struct heat_row *row, const struct service *service)
{
	row->latency += service->latency;
	row->latency_samples += service->latency_samples;
	for (size_t i = 0; i < HEAT_LEVEL_COUNT; i++)
		row->levels[i] += service->levels[i];
}

static bool add_unaddressed(struct heat *heat, struct map *index, const struct bucket *bucket)
{
	const struct heat_row wanted = row_of_bucket(bucket);
	struct indexed_row *found = find_row(heat, index, &wanted);

	if (!found)
		return false;
	found->row.samples += bucket->samples;
	found->row.period += bucket->period;
	add_service(&found->row, &bucket->service);
	return true;
}

static bool add_touch(struct heat *heat, struct map *index, struct touch *touch)
{
	struct heat_row wanted = row_of_bucket(bucket_of(heat, touch));
	uint64_t object = name_by_address(heat, touch, &wanted);
	struct indexed_row *found = find_row(heat, index, &wanted);

	if (!found)
		return false;
	found->row.samples += touch->samples;
	found->row.addressed_samples += touch->samples;
	found->row.period += touch->period;
	if (touch->service)
		add_service(&found->row, &heat->services.items[touch->service - 1]);
	touch->row = found->index;
	touch->object = object;
	return true;
}

struct dwarves_error *heat_resolve(struct heat *heat)
{
	for (size_t i = 0; i < heat->binaries.count; i++)
		if (heat->binaries.items[i] && heat->binaries.items[i]->code)
			code_resolve(heat->binaries.items[i]->code);
	heat->types->unit_name = NULL;
	return types_error(heat->types);
}

struct dwarves_error *heat_finish(struct heat *heat)
{
	struct map index = { 0 };
	bool is_whole;

	if (heat->is_finished || heat_resolve(heat))
		return types_error(heat->types);
	heat->is_finished = true;
	free(heat->touch_index);
	heat->touch_index = NULL;
	is_whole = sort_touches(heat);
	add_shown_objects(heat);
	objects_finish(&heat->objects);
	for (size_t i = 0; is_whole && i < heat->buckets.count; i++)
		is_whole = !heat->buckets.items[i]->samples ||
			   add_unaddressed(heat, &index, heat->buckets.items[i]);
	for (size_t i = 0; is_whole && i < heat->touches.count; i++)
		is_whole = add_touch(heat, &index, &heat->touches.items[i]);
	map_free(&index);
	types_check(heat->types, is_whole);
	return types_error(heat->types);
}

const struct heat_row *heat_row(const struct heat *heat, size_t index)
{
	return index < heat->rows.count ? heat->rows.items[index] : NULL;
}

bool heat_touch(const struct heat *heat, size_t index, struct heat_touch *out)
{
	if (!heat->is_finished || heat->types->is_out_of_memory || index >= heat->touches.count)
		return false;

	const struct touch *touch = &heat->touches.items[index];
	const struct service *service = touch->service ? &heat->services.items[touch->service - 1] : NULL;

	*out = (struct heat_touch){ .row = heat->rows.items[touch->row],
				    .memory = bucket_of(heat, touch)->owner,
				    .offset = touch->offset,
				    .object = touch->object,
				    .samples = touch->samples,
				    .other_core_samples =
					    service ? service->levels[HEAT_LEVEL_OTHER_CORE] : 0,
				    .first_time = touch->time.first,
				    .last_time = touch->time.last };
	return true;
}

const struct heat_member *heat_member_at(struct heat *heat, struct memory_identity location, uint64_t *object)
{
	const struct object_question question = { .location = location, .time.last = UINT64_MAX };
	struct object_answer answer = { .record.shape = NULL };

	if (heat->is_finished)
		answer = objects_find(&heat->objects, &question);
	*object = answer.record.shape ? location.offset - answer.record.offset : 0;
	return answer.record.shape ? member_at(heat->types, answer.record, 0) : NULL;
}
