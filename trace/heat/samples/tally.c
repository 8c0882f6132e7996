#include "heat/samples/tally.h"

#include <string.h>

#include "base/pages.h"
#include "perf/data_source.h"

struct dwarves_error *heat_new(const struct heat_opts *opts, struct heat **out)
{
	struct heat *heat = calloc(1, sizeof(*heat));

	if (!heat)
		return error_no_memory();

	struct dwarves_error *error = heat_types_new(&heat->types);

	if (error) {
		free(heat);
		return error;
	}
	if (opts)
		heat->opts = *opts;
	heat->objects.types = heat->types;
	*out = heat;
	return NULL;
}

static void binary_heat_free(struct binary_heat *binary)
{
	heat_code_free(binary->code);
	for (size_t i = 0; i < TIMING_COUNT; i++)
		map_free(&binary->charges[i]);
}

void heat_free(struct heat *heat)
{
	if (!heat)
		return;
	for (size_t i = 0; i < heat->binaries.count; i++)
		if (heat->binaries.items[i])
			binary_heat_free(heat->binaries.items[i]);
	binary_heat_free(&heat->unmapped);
	vector_free(&heat->binaries);
	map_free(&heat->sites);
	map_free(&heat->bucket_index);
	map_free(&heat->global_index);
	vector_free(&heat->globals);
	vector_free(&heat->buckets);
	vector_free(&heat->touches);
	vector_free(&heat->services);
	free(heat->touch_index);
	objects_free(&heat->objects);
	vector_free(&heat->rows);
	heat_types_free(heat->types);
	free(heat);
}

const char *heat_remark(const struct heat *heat, size_t index)
{
	return index < heat->types->remarks.count ? heat->types->remarks.items[index] : NULL;
}

/* The functions below give NULL when out of memory. */

static struct binary_heat *binary_heat_of(struct heat *heat, struct binary *binary)
{
	if (!binary)
		return &heat->unmapped;
	while (heat->binaries.count <= binary->index)
		if (!vector_push(&heat->binaries, NULL))
			return NULL;

	struct binary_heat **kept = &heat->binaries.items[binary->index];

	if (!*kept && (*kept = types_allocate(heat->types, sizeof(**kept))) &&
	    types_absorb(heat->types, binary_find(binary)) && binary->found_path)
		types_absorb(heat->types, heat_code_new(heat->types, binary, &(*kept)->code));
	return *kept;
}

static const struct charge *charge_of(struct heat *heat, struct binary_heat *binary,
				      const struct sample *sample)
{
	enum timing timing = timing_of(sample->recorded);
	uint64_t address = sample->code.address;
	struct charge *charge = map_get(&binary->charges[timing], address);

	if (charge)
		return charge;
	charge = types_allocate(heat->types, sizeof(*charge));
	if (!charge)
		return NULL;
	if (binary->code && sample->code.has_address) {
		charge_at(binary->code, address, timing, heat->opts.wants_companions, charge);
	} else {
		const struct heat_access missing = { .address = address, .reason = HEAT_NO_BINARY };

		charge->access = arena_copy(&heat->types->arena, &missing, sizeof(missing));
	}
	return charge->access && map_put(&binary->charges[timing], address, charge) ? charge : NULL;
}

static const struct heat_site *site_of(struct heat *heat, const struct heat_site *wanted)
{
	uint64_t key = hash_word(hash_word(0, (uintptr_t)wanted->access), (uintptr_t)wanted->group);
	const struct heat_site *site = map_get(&heat->sites, key);

	if (site)
		return site;
	site = arena_copy(&heat->types->arena, wanted, sizeof(*wanted));
	return site && map_put(&heat->sites, key, site) ? site : NULL;
}

static struct bucket *bucket_of(struct heat *heat, const struct heat_site *site, const struct bucket *wanted)
{
	uint64_t key = hash_word(hash_word(0, (uintptr_t)site->access), (uintptr_t)site->group);

	key = hash_word(key, wanted->task->number << 16 | wanted->flags << 2 | wanted->is_on_stack << 1 |
				     wanted->is_no_access);
	key = hash_word(key, wanted->owner);

	struct bucket *bucket = map_get(&heat->bucket_index, key);

	if (bucket)
		return bucket;
	bucket = arena_copy(&heat->types->arena, wanted, sizeof(*wanted));
	if (!bucket || !(bucket->site = site_of(heat, site)) || heat->buckets.count == UINT32_MAX)
		return NULL;
	bucket->index = heat->buckets.count;
	return vector_push(&heat->buckets, bucket) && map_put(&heat->bucket_index, key, bucket) ? bucket
												: NULL;
}

static bool grow_touch_index(struct heat *heat)
{
	size_t count = heat->touch_slots ? 2 * heat->touch_slots : 1024;
	struct touch_slot *slots =
		heat->touches.count < UINT32_MAX / 4 ? pages_zalloc(count * sizeof(*slots)) : NULL;

	if (!slots)
		return false;
	for (size_t i = 0; i < heat->touch_slots; i++) {
		size_t at = heat->touch_index[i].hash;

		if (!heat->touch_index[i].number)
			continue;
		while (slots[at & (count - 1)].number)
			at++;
		slots[at & (count - 1)] = heat->touch_index[i];
	}
	free(heat->touch_index);
	heat->touch_index = slots;
	heat->touch_slots = count;
	return true;
}

/* One whose count is full is passed over, and another is made. */
static struct touch *touch_of(struct heat *heat, const struct bucket *bucket, uint64_t offset, uint64_t time)
{
	if (3 * heat->touches.count >= 2 * heat->touch_slots && !grow_touch_index(heat))
		return NULL;

	uint32_t hash = hash_word((uint64_t)bucket->index << 40, offset);
	struct touch_slot *slot;

	for (size_t at = hash; (slot = &heat->touch_index[at & (heat->touch_slots - 1)])->number; at++) {
		struct touch *touch = &heat->touches.items[slot->number - 1];

		if (slot->hash == hash && touch->offset == offset && touch->bucket == bucket->index &&
		    touch->samples < UINT32_MAX)
			return touch;
	}
	if (!vector_push(&heat->touches, (struct touch){ .offset = offset,
							 .time = { .first = time, .last = time },
							 .bucket = bucket->index }))
		return NULL;
	*slot = (struct touch_slot){ .hash = hash, .number = heat->touches.count };
	return &heat->touches.items[slot->number - 1];
}

/* If @address lies in a global variable, that is an object. This needs no decoder. */
static bool note_global(struct heat *heat, const struct sample *sample, uint64_t address,
			struct memory_identity identity)
{
	struct location location;

	if (!types_absorb(heat->types,
			  system_locate_data(sample->system, sample->space, address, &location)) ||
	    !location.binary || !location.has_address)
		return true;

	struct binary_heat *binary = binary_heat_of(heat, location.binary);
	const struct global *global =
		binary && binary->code ? global_at(&binary->code->image, location.address) : NULL;

	if (!global)
		return binary;
	identity.offset -= location.address - global->address;

	uint64_t key = hash_word(hash_word(hash_word(0, (uintptr_t)global), identity.owner), identity.offset);

	return map_get(&heat->global_index, key) ||
	       (vector_push(&heat->globals, (struct touched_global){ .global = global, .start = identity }) &&
		map_put(&heat->global_index, key, global));
}

static void add_service(struct service *service, const struct perf_sample *recorded,
			struct data_source source)
{
	static const enum heat_level levels[] = {
		[LEVEL_UNKNOWN] = HEAT_LEVEL_COUNT,  [LEVEL_L1] = HEAT_LEVEL_L1,
		[LEVEL_FILL_BUFFER] = HEAT_LEVEL_L2, [LEVEL_L2] = HEAT_LEVEL_L2,
		[LEVEL_L3] = HEAT_LEVEL_L3,	     [LEVEL_RAM] = HEAT_LEVEL_RAM,
		[LEVEL_OTHER] = HEAT_LEVEL_COUNT,
	};

	service->latency += recorded->weight;
	service->latency_samples += recorded->weight != 0;
	if (source.is_contended)
		service->levels[HEAT_LEVEL_OTHER_CORE]++;
	else if (!source.is_miss && levels[source.level] != HEAT_LEVEL_COUNT)
		service->levels[levels[source.level]]++;
}

static bool count_touch(struct heat *heat, struct touch *touch, const struct perf_sample *recorded,
			struct data_source source)
{
	touch->samples++;
	touch->period += recorded->period;
	touch->time.first = min_u64(touch->time.first, recorded->time);
	touch->time.last = max_u64(touch->time.last, recorded->time);
	if (!recorded->weight && !source.level && !source.is_contended)
		return true;
	if (!touch->service) {
		if (!vector_push(&heat->services, (struct service){ .latency = 0 }))
			return false;
		touch->service = heat->services.count;
	}
	add_service(&heat->services.items[touch->service - 1], recorded, source);
	return true;
}

static unsigned flags_of(const struct heat_access *access, struct data_source source)
{
	if (access->flags || access->outcome != HEAT_UNKNOWN)
		return access->flags;
	return (source.is_load ? HEAT_READ : 0) | (source.is_store ? HEAT_WRITE : 0) |
	       (source.is_locked ? HEAT_ATOMIC : 0);
}

static bool find_address(const struct charge *charge, struct sampled_registers *sampled, uint64_t *address)
{
	enum heat_outcome outcome = charge->access->outcome;

	if (outcome == HEAT_STACK || outcome == HEAT_NO_ACCESS)
		return false;
	return recorded_address(sampled->sample, address) || recipe_follow(&charge->recipe, sampled, address);
}

static bool is_on_stack(const struct sample *sample, uint64_t address)
{
	const struct mapping *mapping = system_mapping_at(sample->system, sample->space, address);

	return mapping && mapping->path && mapping->path[0] == '[' &&
	       strncmp(mapping->path, "[stack", 6) == 0;
}

static void locate_companions(struct heat *heat, const struct charge *charge,
			      struct sampled_registers *sampled, struct heat_charge *out)
{
	uint64_t address;

	out->companions = heat->companions;
	for (size_t i = 0; i < charge->companion_count; i++)
		if (recipe_follow(&charge->companions[i].recipe, sampled, &address))
			heat->companions[out->companion_count++] =
				(struct heat_companion){ .access = charge->companions[i].access,
							 .location = sample_memory_identity(sampled->sample,
											    address),
							 .is_before = charge->companions[i].is_before };
}

static bool add_sample(struct heat *heat, const struct sample *sample, const void *group,
		       struct heat_charge *out)
{
	const struct perf_sample *recorded = sample->recorded;
	struct binary_heat *binary = binary_heat_of(heat, sample->code.binary);
	const struct charge *charge = binary ? charge_of(heat, binary, sample) : NULL;

	if (!charge)
		return false;

	const struct heat_site site = {
		.binary = sample->code.binary, .code = binary->code, .group = group, .access = charge->access
	};
	struct data_source source = data_source_decode(recorded->data_source);
	struct sampled_registers sampled;
	uint64_t address = 0;

	sampled.sample = sample;
	sampled.is_read = false;
	*out = (struct heat_charge){ .flags = flags_of(charge->access, source),
				     .has_location = find_address(charge, &sampled, &address) };
	if (out->has_location)
		out->location = sample_memory_identity(sample, address);
	locate_companions(heat, charge, &sampled, out);

	struct bucket *bucket =
		bucket_of(heat, &site,
			  &(struct bucket){ .task = sample->task,
					    .owner = out->location.owner,
					    .flags = out->flags,
					    .is_on_stack = out->has_location && is_on_stack(sample, address),
					    .is_no_access = source.is_no_access && !out->flags });

	if (!bucket)
		return false;
	out->site = bucket->site;
	if (!out->has_location) {
		bucket->samples++;
		bucket->period += recorded->period;
		add_service(&bucket->service, recorded, source);
		return true;
	}

	struct touch *touch = touch_of(heat, bucket, out->location.offset, recorded->time);

	return touch && (touch->samples || note_global(heat, sample, address, out->location)) &&
	       count_touch(heat, touch, recorded, source);
}

struct dwarves_error *heat_add(struct heat *heat, const struct sample *sample, const void *group,
			       struct heat_charge *charge)
{
	struct heat_charge unwanted;

	if (heat->is_finished)
		return error_with_code(DWARVES_ERROR_BAD_ARGUMENT,
				       "a sample was added after the attribution had ended");
	types_check(heat->types, add_sample(heat, sample, group, charge ?: &unwanted));
	return types_error(heat->types);
}
