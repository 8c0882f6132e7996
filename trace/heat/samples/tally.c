#include "heat/samples/tally.h"

#include <string.h>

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
	errand_wait(&heat->warming);
	vector_free(&heat->cold_codes);
	for (size_t i = 0; i < heat->binaries.count; i++)
		if (heat->binaries.items[i])
			binary_heat_free(heat->binaries.items[i]);
	binary_heat_free(&heat->unmapped);
	vector_free(&heat->binaries);
	arena_free(&heat->charges);
	vector_free(&heat->charged);
	map_free(&heat->sites);
	map_free(&heat->bucket_index);
	map_free(&heat->global_index);
	vector_free(&heat->globals);
	vector_free(&heat->buckets);
	map_free(&heat->owners);
	touches_free(&heat->touches);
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
	    types_absorb(heat->types, binary_find(binary)) && binary->found_path &&
	    types_absorb(heat->types, heat_code_new(heat->types, binary, &(*kept)->code)) &&
	    (*kept)->code->image.dwarf && !vector_push(&heat->cold_codes, (*kept)->code))
		return NULL;
	return *kept;
}

/* An excerpt of nothing. Any error comes again when something is asked. */
static void *warm_dwarf(void *file)
{
	const struct dwarves_excerpt_opts nothing = { .size = sizeof(nothing) };
	const struct dwarves_load_opts opts = { .size = sizeof(opts), .parts = DWARVES_LOAD_FUNCTIONS };
	struct dwarves_model *model = NULL;

	dwarves_error_free(dwarves_file_excerpt(file, &nothing, &opts, &model));
	dwarves_model_free(model);
	return NULL;
}

/* While samples are read, another CPU inflates the debug info that will be needed at the end. */
static void warm_next_binary(struct heat *heat)
{
	if (heat->cold_codes.count && errand_is_idle(&heat->warming))
		errand_start(&heat->warming, warm_dwarf,
			     heat->cold_codes.items[--heat->cold_codes.count]->image.dwarf);
}

static struct charged_address *charge_of(struct heat *heat, struct binary_heat *binary,
					 const struct sample *sample)
{
	enum timing timing = timing_of(sample->recorded);
	uint64_t address = sample->code.address;
	struct charged_address *charged = map_get(&binary->charges[timing], address);

	if (charged)
		return charged;
	warm_next_binary(heat);
	charged = arena_zalloc(&heat->charges, sizeof(*charged));
	if (!charged)
		return NULL;
	if (binary->code && sample->code.has_address) {
		charge_at(binary->code, address, timing, heat->opts.wants_companions, &charged->charge);
	} else {
		const struct heat_access missing = { .address = address, .reason = HEAT_NO_BINARY };

		charged->charge.access = arena_copy(&heat->types->arena, &missing, sizeof(missing));
	}
	if (!charged->charge.access)
		return NULL;
	charged->charge.flags = charged->charge.access->flags;
	charged->charge.outcome = charged->charge.access->outcome;
	return vector_push(&heat->charged, charged) && map_put(&binary->charges[timing], address, charged)
		       ? charged
		       : NULL;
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

static struct bucket *add_bucket(struct heat *heat, const struct heat_site *site, struct bucket_key key)
{
	const struct bucket *same_owner = map_get(&heat->owners, key.owner);
	struct bucket *bucket = types_allocate(heat->types, sizeof(*bucket));

	if (!bucket || heat->buckets.count == UINT32_MAX)
		return NULL;
	*bucket =
		(struct bucket){ .key = key,
				 .site = site_of(heat, site),
				 .index = heat->buckets.count,
				 .owner_number = same_owner ? same_owner->owner_number : heat->owners.count };
	return bucket->site && vector_push(&heat->buckets, bucket) &&
			       (same_owner || map_put(&heat->owners, key.owner, bucket))
		       ? bucket
		       : NULL;
}

static bool keys_are_equal(const struct bucket_key *a, const struct bucket_key *b)
{
	return a->group == b->group && a->task == b->task && a->owner == b->owner && a->flags == b->flags &&
	       a->is_on_stack == b->is_on_stack && a->is_no_access == b->is_no_access;
}

static struct bucket *bucket_of(struct heat *heat, const struct heat_site *site, struct bucket_key key)
{
	uint64_t hash = hash_word(hash_word(0, (uintptr_t)site->access), (uintptr_t)site->group);

	hash = hash_word(hash,
			 key.task->number << 16 | key.flags << 2 | key.is_on_stack << 1 | key.is_no_access);
	hash = hash_word(hash, key.owner);

	struct bucket *bucket = map_get(&heat->bucket_index, hash);

	if (bucket)
		return bucket;
	bucket = add_bucket(heat, site, key);
	return bucket && map_put(&heat->bucket_index, hash, bucket) ? bucket : NULL;
}

/* If @address lies in a global variable, that is an object. This needs no decoder. */
static bool note_global(struct heat *heat, const struct sample *sample, const struct mapping *mapping,
			uint64_t address, struct memory_identity identity)
{
	struct location location;

	if (!types_absorb(heat->types, system_locate_data_in(sample->system, sample->space, mapping, address,
							     &location)) ||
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

/* HEAT_LEVEL_COUNT if it is none of them. */
static enum heat_level level_of(struct data_source source)
{
	static const enum heat_level levels[] = {
		[LEVEL_UNKNOWN] = HEAT_LEVEL_COUNT,  [LEVEL_L1] = HEAT_LEVEL_L1,
		[LEVEL_FILL_BUFFER] = HEAT_LEVEL_L2, [LEVEL_L2] = HEAT_LEVEL_L2,
		[LEVEL_L3] = HEAT_LEVEL_L3,	     [LEVEL_RAM] = HEAT_LEVEL_RAM,
		[LEVEL_OTHER] = HEAT_LEVEL_COUNT,
	};

	if (source.is_contended)
		return HEAT_LEVEL_OTHER_CORE;
	return source.is_miss ? HEAT_LEVEL_COUNT : levels[source.level];
}

static unsigned flags_of(const struct charge *charge, struct data_source source)
{
	if (charge->flags || charge->outcome != HEAT_UNKNOWN)
		return charge->flags;
	return (source.is_load ? HEAT_READ : 0) | (source.is_store ? HEAT_WRITE : 0) |
	       (source.is_locked ? HEAT_ATOMIC : 0);
}

static bool find_address(const struct charge *charge, const struct sample *sample, uint64_t *address)
{
	if (charge->outcome == HEAT_STACK || charge->outcome == HEAT_NO_ACCESS)
		return false;
	return recorded_address(sample, address) || recipe_follow(&charge->recipe, sample, address);
}

static bool is_stack(const struct mapping *mapping)
{
	return mapping && mapping->path && mapping->path[0] == '[' && mapping->path[1] == 's' &&
	       strncmp(mapping->path, "[stack", 6) == 0;
}

static void locate_companions(struct heat *heat, const struct charge *charge, const struct sample *sample,
			      struct heat_charge *out)
{
	uint64_t address;

	out->companions = heat->companions;
	for (size_t i = 0; i < charge->companion_count; i++)
		if (recipe_follow(&charge->companions[i].recipe, sample, &address))
			heat->companions[out->companion_count++] =
				(struct heat_companion){ .access = charge->companions[i].access,
							 .location = sample_memory_identity(sample, address),
							 .is_before = charge->companions[i].is_before };
}

static bool add_sighting(struct heat *heat, struct charged_address *charged, const struct sample *sample,
			 const struct mapping *mapping, uint64_t address, struct sighting sighting)
{
	bool is_known = charged->key.is_on_stack || (charged->offset && charged->offset == sighting.offset);
	const struct memory_identity identity = { .owner = charged->key.owner, .offset = sighting.offset };

	charged->offset = sighting.offset;
	return (is_known || note_global(heat, sample, mapping, address, identity)) &&
	       touches_add(&heat->touches, sighting);
}

static bool change_bucket(struct heat *heat, struct charged_address *charged, const struct heat_site *site,
			  const struct bucket_key *key)
{
	struct bucket *bucket = bucket_of(heat, site, *key);

	if (!bucket)
		return false;
	charged_address_settle(charged);
	charged->key = *key;
	charged->bucket = bucket;
	charged->site = bucket->site;
	charged->bucket_index = bucket->index;
	charged->owner_number = bucket->owner_number;
	charged->offset = 0;
	return true;
}

static bool add_sample(struct heat *heat, const struct sample *sample, const void *group,
		       struct heat_charge *out)
{
	const struct perf_sample *recorded = sample->recorded;
	struct binary_heat *binary = binary_heat_of(heat, sample->code.binary);
	struct charged_address *charged = binary ? charge_of(heat, binary, sample) : NULL;

	if (!charged)
		return false;

	const struct charge *charge = &charged->charge;
	struct data_source source = { .level = LEVEL_UNKNOWN };
	const struct mapping *mapping = NULL;
	uint64_t address = 0;

	if (recorded->data_source)
		source = data_source_decode(recorded->data_source);
	*out = (struct heat_charge){ .flags = flags_of(charge, source),
				     .has_location = find_address(charge, sample, &address) };
	if (out->has_location) {
		mapping = system_mapping_at(sample->system, sample->space, address);
		out->location = memory_identity_in(sample->space, mapping, address);
	}
	locate_companions(heat, charge, sample, out);

	const struct bucket_key key = { .group = group,
					.task = sample->task,
					.owner = out->location.owner,
					.flags = out->flags,
					.is_on_stack = is_stack(mapping),
					.is_no_access = source.is_no_access && !out->flags };
	const struct heat_site site = {
		.binary = sample->code.binary, .code = binary->code, .group = group, .access = charge->access
	};

	if (!keys_are_equal(&charged->key, &key) && !change_bucket(heat, charged, &site, &key))
		return false;

	out->site = charged->site;
	if (out->has_location)
		return add_sighting(heat, charged, sample, mapping, address,
				    (struct sighting){ .offset = out->location.offset,
						       .time = recorded->time,
						       .period = recorded->period,
						       .latency = min_u64(recorded->weight, UINT32_MAX),
						       .bucket = charged->bucket_index,
						       .owner_number = charged->owner_number,
						       .level = level_of(source) });
	charged->samples++;
	charged->period += recorded->period;
	service_count(&charged->bucket->service, recorded->weight, level_of(source));
	return true;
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
