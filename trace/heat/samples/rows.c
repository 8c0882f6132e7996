/* After the last sample: naming touches by the objects at their addresses, and adding everything up in rows.
 */
#include "heat/samples/tally.h"

static const struct bucket *bucket_of(const struct heat *heat, const struct touch *touch)
{
	return heat->buckets.items[touch->bucket];
}

static struct memory_identity location_of(const struct heat *heat, const struct touch *touch)
{
	return (struct memory_identity){ .owner = bucket_of(heat, touch)->key.owner,
					 .offset = touch->offset };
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
	types_check(heat->types,
		    objects_reserve(&heat->objects, heat->globals.count + heat->touches.all.count));
	for (size_t i = 0; i < heat->globals.count; i++) {
		const struct global *global = heat->globals.items[i].global;

		/* What a CPU uses is a copy of it. */
		if (!global->is_per_cpu)
			objects_add(&heat->objects, (struct object){ .start = heat->globals.items[i].start,
								     .size = global->size,
								     .shape = global->shape,
								     .variable = global->name });
	}
	for (size_t i = 0; i < heat->touches.all.count; i++) {
		const struct touch *touch = &heat->touches.all.items[i];
		const struct bucket *bucket = bucket_of(heat, touch);
		const struct heat_access *access = bucket->site->access;
		uint64_t start = shown_object(access, touch);

		/* A prefetch may point anywhere. */
		if (start && !(access->flags & HEAT_PREFETCH))
			objects_add(&heat->objects,
				    (struct object){ .start = { .owner = bucket->key.owner, .offset = start },
						     .size = access->member->type->size,
						     .shape = shape_of_identity(access->member->type),
						     .seen = touch->time,
						     .samples = min_u64(touch->samples, UINT16_MAX),
						     .is_on_stack = bucket->key.is_on_stack ||
								    (access->flags & HEAT_IN_FRAME) });
	}
}

/* What the samples of a row are taken for. See struct heat_row. */
struct naming {
	enum heat_outcome outcome;
	enum heat_reason reason;
	const struct heat_member *member;
	const char *variable;
	uint64_t offset;
};

/* By its instruction alone. */
static struct naming naming_of_bucket(const struct bucket *bucket)
{
	const struct heat_access *access = bucket->site->access;
	struct naming naming = { .outcome = access->outcome,
				 .reason = access->reason,
				 .member = access->member,
				 .variable = access->variable,
				 .offset = access->offset };

	if (naming.outcome == HEAT_UNKNOWN && (bucket->key.is_no_access || bucket->key.is_on_stack)) {
		naming.outcome = bucket->key.is_no_access ? HEAT_NO_ACCESS : HEAT_STACK;
		naming.reason = HEAT_NO_REASON;
	}
	return naming;
}

static bool has_naming(const struct heat_row *row, const struct naming *naming)
{
	return row->outcome == naming->outcome && row->reason == naming->reason &&
	       row->member == naming->member && row->variable == naming->variable;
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
					    .allows_other_times = !bucket->key.is_on_stack &&
								  access->reason != HEAT_NO_DEBUG_INFO,
					    .wants_only_globals = access->may_be_free_memory };

	if (access->outcome == HEAT_MEMBER)
		question.record = (struct pointer){ .shape = shape_of_identity(access->member->type),
						    .offset = (int64_t)access->offset };
	return question;
}

/* Improve @naming by what lies at the address of @touch. Returns where the object starts, or 0. */
static uint64_t name_by_address(struct heat *heat, const struct touch *touch, struct naming *naming)
{
	const struct heat_access *access = bucket_of(heat, touch)->site->access;
	struct object_question question = question_for(heat, touch);

	/* Which element it is, only the object can tell; and then the member must be the same. */
	if (access->flags & HEAT_INDEXED)
		question.record.shape = NULL;

	if (access->outcome == HEAT_STACK)
		return 0;

	struct object_answer answer = objects_find(&heat->objects, &question);
	const struct heat_member *member =
		answer.record.shape ? member_at(heat->types, answer.record, access->width) : NULL;

	naming->variable = answer.variable ?: naming->variable;
	if (member && (!(access->flags & HEAT_INDEXED) || member == naming->member)) {
		naming->outcome = HEAT_MEMBER;
		naming->reason = HEAT_NO_REASON;
		naming->member = member;
		naming->offset = answer.record.offset;
		return touch->offset - answer.record.offset;
	}
	if (naming->outcome == HEAT_UNKNOWN && (answer.is_conflict || answer.variable))
		naming->reason = answer.is_conflict ? HEAT_CONFLICT : HEAT_NOT_IN_STRUCT;
	return shown_object(access, touch);
}

struct indexed_row {
	struct heat_row row;
	uint32_t index;
};

/* The row of @bucket that has @naming, which is added if there is none. NULL when out of memory. */
static struct indexed_row *find_row(struct heat *heat, struct map *index, const struct bucket *bucket,
				    const struct naming *naming)
{
	const struct task *task = bucket->key.task;
	unsigned flags = bucket->key.flags | bucket->site->access->flags;
	uint64_t key = hash_word(hash_word(0, (uintptr_t)bucket->site),
				 (uint64_t)task->pid << 32 | (uint32_t)task->tid);

	key = hash_word(hash_word(key, (uintptr_t)naming->member), (uintptr_t)naming->variable);
	key = hash_word(key, (uint64_t)flags << 32 | naming->reason << 8 | naming->outcome);

	struct indexed_row *found = map_get(index, key);

	if (found || !(found = types_allocate(heat->types, sizeof(*found))))
		return found;
	found->index = heat->rows.count;
	found->row = (struct heat_row){ .site = bucket->site,
					.pid = task->pid,
					.tid = task->tid,
					.outcome = naming->outcome,
					.reason = naming->reason,
					.flags = flags,
					.member = naming->member,
					.variable = naming->variable,
					.offset = naming->offset,
					.is_by_address = naming->member != bucket->site->access->member };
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
	const struct naming naming = naming_of_bucket(bucket);
	struct indexed_row *found = find_row(heat, index, bucket, &naming);

	if (!found)
		return false;
	found->row.samples += bucket->samples;
	found->row.period += bucket->period;
	add_service(&found->row, &bucket->service);
	return true;
}

static bool add_touch(struct heat *heat, struct map *index, struct indexed_row **last_rows,
		      struct touch *touch)
{
	const struct bucket *bucket = bucket_of(heat, touch);
	struct naming naming = naming_of_bucket(bucket);
	uint64_t object = name_by_address(heat, touch, &naming);
	struct indexed_row *found = last_rows[touch->bucket];

	if (!found || !has_naming(&found->row, &naming))
		found = last_rows[touch->bucket] = find_row(heat, index, bucket, &naming);
	if (!found)
		return false;
	found->row.offset = min_u64(found->row.offset, naming.offset);
	found->row.samples += touch->samples;
	found->row.addressed_samples += touch->samples;
	found->row.period += touch->period;
	if (touch->service)
		add_service(&found->row, &heat->touches.services.items[touch->service - 1]);
	touch->row = found->index;
	touch->object = object;
	return true;
}

static bool make_rows(struct heat *heat)
{
	struct indexed_row **last_rows = calloc(heat->buckets.count + 1, sizeof(*last_rows));
	struct map index = { 0 };
	bool is_whole = last_rows;

	for (size_t i = 0; is_whole && i < heat->buckets.count; i++)
		is_whole = !heat->buckets.items[i]->samples ||
			   add_unaddressed(heat, &index, heat->buckets.items[i]);
	for (size_t i = 0; is_whole && i < heat->touches.all.count; i++)
		is_whole = add_touch(heat, &index, last_rows, &heat->touches.all.items[i]);
	map_free(&index);
	free(last_rows);
	return is_whole;
}

struct dwarves_error *heat_resolve(struct heat *heat)
{
	heat->cold_codes.count = 0;
	for (size_t i = 0; i < heat->binaries.count; i++)
		if (heat->binaries.items[i] && heat->binaries.items[i]->code)
			code_resolve(heat->binaries.items[i]->code);
	heat->types->unit_name = NULL;
	return types_error(heat->types);
}

struct dwarves_error *heat_finish(struct heat *heat)
{
	bool is_whole;

	if (heat->is_finished)
		return types_error(heat->types);
	touches_flush(&heat->touches);
	for (size_t i = 0; i < heat->charged.count; i++)
		charged_address_settle(heat->charged.items[i]);
	is_whole = !heat_resolve(heat);
	if (!types_check(heat->types, touches_finish(&heat->touches) && is_whole))
		return types_error(heat->types);
	heat->is_finished = true;
	add_shown_objects(heat);
	types_check(heat->types, objects_finish(&heat->objects) && make_rows(heat));
	return types_error(heat->types);
}

const struct heat_row *heat_row(const struct heat *heat, size_t index)
{
	return index < heat->rows.count ? heat->rows.items[index] : NULL;
}

bool heat_touch(const struct heat *heat, size_t index, struct heat_touch *out)
{
	if (!heat->is_finished || heat->types->is_out_of_memory || index >= heat->touches.all.count)
		return false;

	const struct touch *touch = &heat->touches.all.items[index];
	const struct service *service =
		touch->service ? &heat->touches.services.items[touch->service - 1] : NULL;

	*out = (struct heat_touch){ .row = heat->rows.items[touch->row],
				    .memory = bucket_of(heat, touch)->key.owner,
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
