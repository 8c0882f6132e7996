#include "advice/usage.h"

/* The code that has this share of a struct's weight is hot, and so is any other that has 1%. */
#define HOT_PERCENT 95
#define LEAST_HOT_SAMPLES 2
/* Samples that a loop has elsewhere tell that it is hot, but not that this struct slows it. */
#define OTHER_SAMPLES_DIVISOR 8
/* A branch is busy if it has this share of its loop's samples. The others are taken to run in one round of 5.
 */
#define BUSY_BRANCH_PERCENT 1
#define QUIET_BRANCH_DIVISOR 4

/* A loop or block that had samples. */
struct region {
	struct binary *binary;
	struct heat_neighbours neighbours;
	uint64_t samples;
	uint64_t *branch_samples; /* of each branch, with those inside it */
	tid_vector threads;
};

/* What a region does with one struct. */
struct region_use {
	struct affinity affinity;
	struct affinity with_quiet_branches;
	const struct region *region;
	uint64_t own_samples;
};

struct gathering {
	struct usages *usages;
	const struct activity *activity;
	struct store *store;
	VECTOR(struct region *) regions;
	struct map region_of, region_uses, objects;
};

/* One access, or those of one row. */
struct occurrence {
	const struct heat_member *member;
	uint64_t offset, width;
	struct user_code code;
	const struct heat_row *row; /* NULL for an access that was only found in the code */
	struct region *region;	    /* may be NULL */
	uint32_t branch;	    /* of the region */
};

void user_code_add(struct store *store, user_code_vector *list, struct user_code code)
{
	for (struct user_code *known = list->items; known && known < list->items + list->count; known++) {
		if (known->binary == code.binary && known->address == code.address) {
			known->samples += code.samples;
			known->flags |= code.flags;
			return;
		}
	}
	store_push(store, list, code);
}

static int compare_code(const void *left, const void *right)
{
	const struct user_code *a = left, *b = right;

	return COMPARE(b->samples, a->samples) ?: COMPARE(a->address, b->address);
}

void user_code_sort(user_code_vector *list)
{
	vector_sort(list, compare_code);
}

void threads_add(struct store *store, tid_vector *threads, uint32_t tid)
{
	size_t at = threads->count;

	while (at && threads->items[at - 1] > tid)
		at--;
	if ((at && threads->items[at - 1] == tid) || !store_push(store, threads, tid))
		return;
	memmove(threads->items + at + 1, threads->items + at, (threads->count - at - 1) * sizeof(tid));
	threads->items[at] = tid;
}

uint64_t layout_key(const struct dwarves_type *type)
{
	uint64_t key = dwarves_type_size(type);
	const struct dwarves_member *member;

	for (size_t i = 0; (member = dwarves_type_member(type, i)); i++)
		key = key_of_text(member->name ?: "", key_of_pair(key, member->bit_offset));
	return key;
}

static struct usage *usage_named(struct usages *usages, const struct dwarves_type *type, const char *name,
				 const char *qualified_name, struct dwarves_file *file)
{
	bool is_new;
	struct usage *usage =
		store_entry(usages->store, &usages->by_layout, key_of_text(qualified_name, layout_key(type)),
			    sizeof(*usage), &is_new);

	if (usage && is_new) {
		*usage = (struct usage){ .type = type,
					 .name = name,
					 .qualified_name = store_text(usages->store, qualified_name),
					 .file = file };
		store_push(usages->store, &usages->all, usage);
	}
	return usage;
}

struct usage *usage_on_route(struct usages *usages, const struct heat_type *outermost,
			     const struct route *route, size_t index)
{
	const struct route_step *step = &route->steps[index];
	const void *identity = index ? (const void *)step->named : outermost;
	struct usage *usage = identity ? map_get(&usages->by_type, (uintptr_t)identity) : NULL;

	if (usage || !identity || (!index && !(outermost->name && *outermost->name)))
		return usage;
	if (index) {
		char *qualified_name = dwarves_type_qualified_name(step->named);

		if (qualified_name)
			usage = usage_named(usages, step->type, dwarves_type_name(step->named),
					    qualified_name, outermost->file);
		free(qualified_name);
	} else {
		usage = usage_named(usages, step->type, outermost->name, outermost->qualified_name,
				    outermost->file);
	}
	usages->store->has_failed |= !usage || !map_put(&usages->by_type, (uintptr_t)identity, usage);
	return usage;
}

/* An index may lead to any element, so the spot is then the first array on the rest of the way. */
static struct spot *spot_on_route(struct usages *usages, struct usage *usage, const struct route *route,
				  size_t index, bool is_indexed)
{
	const struct route_step *step = &route->steps[index], *array = step;
	uint64_t start = route->start, size = route->size;
	bool is_new;

	while (array < route->steps + route->count && !array->is_array)
		array++;
	if (is_indexed && array < route->steps + route->count) {
		start = array->member_start;
		size = array->member_size ?: route->size;
	}

	uint64_t key = key_of_pair(key_of_pair((uintptr_t)usage, step->member),
				   key_of_pair(start - step->start, size));
	struct spot *spot = store_entry(usages->store, &usages->spots, key, sizeof(*spot), &is_new);

	if (spot && is_new) {
		struct out path = { 0 };

		out_route(&path, route, index, is_indexed);
		*spot = (struct spot){ .path = store_keep(usages->store, &path),
				       .member = step->member,
				       .offset = start - step->start,
				       .size = size };
		store_push(usages->store, &usage->spots, spot);
	}
	return spot;
}

static void affinity_add(struct store *store, struct affinity *affinity, struct spot *spot)
{
	for (size_t i = 0; i < affinity->spots.count; i++)
		if (affinity->spots.items[i] == spot)
			return;
	store_push(store, &affinity->spots, spot);
}

static bool is_busy_branch(const struct region *region, uint32_t branch)
{
	uint64_t samples = region->branch_samples[branch];

	return samples >= LEAST_HOT_SAMPLES && 100 * samples >= BUSY_BRANCH_PERCENT * region->samples;
}

static void add_to_region(struct gathering *gathering, const struct occurrence *occurrence,
			  struct usage *usage, struct spot *spot, uint64_t samples)
{
	const struct region *region = occurrence->region;
	bool is_new;
	struct region_use *use =
		store_entry(gathering->store, &gathering->region_uses,
			    key_of_pair((uintptr_t)region, (uintptr_t)usage), sizeof(*use), &is_new);

	if (!use)
		return;
	if (is_new)
		store_push(gathering->store, &usage->affinities, &use->affinity);
	use->region = region;
	use->own_samples += samples;
	affinity_add(gathering->store, &use->with_quiet_branches, spot);
	if (is_busy_branch(region, occurrence->branch))
		affinity_add(gathering->store, &use->affinity, spot);
}

static void add_part(struct store *store, struct usage *holder, struct usage *part)
{
	for (size_t i = 0; i < holder->parts.count; i++)
		if (holder->parts.items[i] == part)
			return;
	store_push(store, &holder->parts, part);
}

static void add_to_spot(struct gathering *gathering, const struct occurrence *occurrence, struct usage *usage,
			struct spot *spot, bool is_first)
{
	struct user_code code = occurrence->code;

	code.samples = is_first ? code.samples : 0;
	usage->samples += code.samples;
	*(code.flags & HEAT_WRITE ? &spot->writes : &spot->reads) += code.samples;
	spot->flags |= code.flags;
	user_code_add(gathering->store, &spot->code, code);
	if (occurrence->row) {
		spot->other_core_samples += is_first ? occurrence->row->levels[HEAT_LEVEL_OTHER_CORE] : 0;
		threads_add(gathering->store, &spot->threads, occurrence->row->tid);
	}
	if (occurrence->region)
		add_to_region(gathering, occurrence, usage, spot, code.samples);
}

static void add_to_route(struct gathering *gathering, const struct occurrence *occurrence,
			 const struct route *route, bool is_first)
{
	/* A wide access stands for all of its array. Clearing a string says nothing of its neighbours. */
	bool is_in_bulk =
		route->count && route->steps[route->count - 1].is_array && occurrence->width > route->size;
	bool is_indexed = is_in_bulk || (occurrence->code.flags & HEAT_INDEXED);
	struct occurrence part = *occurrence;
	struct usage *holder = NULL;

	if (is_in_bulk && route->size == 1)
		part.region = NULL;
	for (size_t i = 0; i < route->count && !route->is_unused; i++) {
		struct usage *usage = usage_on_route(gathering->usages, occurrence->member->type, route, i);
		struct spot *spot =
			usage ? spot_on_route(gathering->usages, usage, route, i, is_indexed) : NULL;

		if (!spot)
			continue;
		add_to_spot(gathering, &part, usage, spot, is_first);
		if (holder)
			add_part(gathering->store, holder, usage);
		holder = usage;
	}
}

/* For each scalar that it covers, and each struct around that. */
static void add_occurrence(struct gathering *gathering, const struct occurrence *occurrence)
{
	uint64_t end = occurrence->offset + max_u64(occurrence->width, 1);
	struct route route;

	for (uint64_t at = occurrence->offset; at < end; at = route.start + route.size) {
		route_find_inside(occurrence->member->type, at, occurrence->member->path, &route);
		add_to_route(gathering, occurrence, &route, at == occurrence->offset);
		while (route_next_bitfield(&route))
			add_to_route(gathering, occurrence, &route, false);
	}
}

static struct dwarves_error *neighbours_of(const struct heat_site *site, struct heat_neighbours *out)
{
	*out = (struct heat_neighbours){ .together = NULL };
	return site->code ? heat_code_neighbours(site->code, site->access->address, out) : NULL;
}

/* All rows are counted before any is added, so that it is known which branches are busy. */
static struct dwarves_error *count_row(struct gathering *gathering, const struct heat_row *row)
{
	struct heat_neighbours neighbours;
	struct dwarves_error *error = neighbours_of(row->site, &neighbours);
	bool is_new;

	gathering->usages->samples += row->samples;
	if (error || !neighbours.together_count)
		return error;

	struct region *region = store_entry(gathering->store, &gathering->region_of,
					    (uintptr_t)neighbours.together, sizeof(*region), &is_new);

	if (region && is_new) {
		*region = (struct region){ .binary = row->site->binary,
					   .neighbours = neighbours,
					   .branch_samples = store_array(gathering->store, uint64_t,
									 neighbours.branch_count) };
		store_push(gathering->store, &gathering->regions, region);
	}
	if (!region || !region->branch_samples)
		return NULL;
	region->samples += row->samples;
	region->branch_samples[0] += row->samples;
	for (uint32_t branch = neighbours.branch; branch; branch = neighbours.parents[branch])
		region->branch_samples[branch] += row->samples;
	threads_add(gathering->store, &region->threads, row->tid);
	return NULL;
}

static struct dwarves_error *add_row(struct gathering *gathering, const struct heat_row *row)
{
	const struct heat_site *site = row->site;
	struct heat_neighbours neighbours;
	struct dwarves_error *error = neighbours_of(site, &neighbours);

	if (error || row->outcome != HEAT_MEMBER)
		return error;

	/* Where `rep stos` was in an object when the timer came is chance, and ties that member to no other.
	 */
	bool has_region = neighbours.together_count && site->access->reason != HEAT_VARIABLE_OFFSET;
	struct occurrence occurrence = {
		.member = row->member,
		.offset = row->offset,
		.width = site->access->width,
		.code = { .binary = site->binary,
			  .address = site->access->address,
			  .flags = row->flags,
			  .samples = row->samples },
		.row = row,
		.region = has_region ? map_get(&gathering->region_of, (uintptr_t)neighbours.together) : NULL,
		.branch = neighbours.branch,
	};

	add_occurrence(gathering, &occurrence);
	return NULL;
}

static void add_region(struct gathering *gathering, struct region *region)
{
	for (size_t i = 0; i < region->neighbours.together_count; i++) {
		const struct heat_access *access = region->neighbours.together[i];

		add_occurrence(gathering, &(struct occurrence){ .member = access->member,
								.offset = access->offset,
								.width = access->width,
								.code = { .binary = region->binary,
									  .address = access->address,
									  .flags = access->flags },
								.region = region,
								.branch = region->neighbours.branches[i] });
	}
}

static void add_touch(struct gathering *gathering, const struct heat_touch *touch)
{
	const struct heat_member *member = touch->row->member;
	const struct line_history *line = activity_line(gathering->activity, touch->memory, touch->offset);
	struct route route;

	route_find_inside(member->type, touch->offset - touch->object, member->path, &route);
	for (size_t i = 0; i < route.count; i++) {
		struct usage *usage = usage_on_route(gathering->usages, member->type, &route, i);
		uint64_t start = touch->object + route.steps[i].start;
		uint64_t key = key_of_pair((uintptr_t)usage, key_of_pair(touch->memory, start));

		if (!usage)
			continue;
		usage->addressed_samples += touch->samples;
		usage->address_bits |= start;
		usage->heap_address_bits |= line && line->is_on_heap ? touch->object : 0;
		usage->objects += !map_get(&gathering->objects, key);
		gathering->store->has_failed |= !map_put(&gathering->objects, key, usage);
	}
}

static int compare_spots(const void *left, const void *right)
{
	const struct spot *a = *(struct spot *const *)left, *b = *(struct spot *const *)right;

	return COMPARE(a->offset, b->offset) ?: COMPARE(a->member, b->member) ?: COMPARE(a->size, b->size);
}

static int compare_affinities(const void *left, const void *right)
{
	const struct region_use *a = *(struct region_use *const *)left,
				*b = *(struct region_use *const *)right;
	uint64_t a_address = a->region->neighbours.together[0]->address;
	uint64_t b_address = b->region->neighbours.together[0]->address;

	return COMPARE(b->affinity.weight, a->affinity.weight) ?: COMPARE(a_address, b_address);
}

/* A spot that has samples tells its own threads: the code around it may have a branch for each thread. */
static void heat_spots(struct store *store, const struct region_use *use)
{
	for (size_t i = 0; i < use->affinity.spots.count; i++)
		use->affinity.spots.items[i]->is_hot = true;
	for (size_t i = 0; i < use->with_quiet_branches.spots.count; i++) {
		struct spot *spot = use->with_quiet_branches.spots.items[i];

		spot->is_warm = true;
		for (size_t j = 0; !spot->reads && !spot->writes && j < use->region->threads.count; j++)
			threads_add(store, &spot->threads, use->region->threads.items[j]);
	}
}

static void add_quiet_branches(struct store *store, struct usage *usage)
{
	for (size_t i = 0, count = usage->affinities.count; i < count; i++) {
		struct region_use *use = (struct region_use *)usage->affinities.items[i];

		use->with_quiet_branches.weight = divide_up(use->affinity.weight, QUIET_BRANCH_DIVISOR);
		if (use->with_quiet_branches.spots.count > use->affinity.spots.count)
			store_push(store, &usage->affinities, &use->with_quiet_branches);
	}
}

static void find_hot_spots(struct store *store, struct usage *usage)
{
	uint64_t total = 0, reached = 0;
	size_t count = usage->affinities.count;

	for (size_t i = 0; i < count; i++) {
		struct region_use *use = (struct region_use *)usage->affinities.items[i];

		use->affinity.weight = (OTHER_SAMPLES_DIVISOR - 1) * use->own_samples + use->region->samples;
		total += use->affinity.weight;
	}
	vector_sort(&usage->affinities, compare_affinities);
	usage->affinities.count = 0;
	for (size_t i = 0; i < count; i++) {
		struct region_use *use = (struct region_use *)usage->affinities.items[i];

		if (100 * reached >= HOT_PERCENT * total && 100 * use->affinity.weight < total)
			break;
		reached += use->affinity.weight;
		if (use->region->samples < LEAST_HOT_SAMPLES)
			continue;
		usage->affinities.items[usage->affinities.count++] = &use->affinity;
		heat_spots(store, use);
	}
	add_quiet_branches(store, usage);
	vector_sort(&usage->spots, compare_spots);
	for (size_t i = 0; i < usage->spots.count; i++) {
		struct spot *spot = usage->spots.items[i];
		uint64_t samples = spot->reads + spot->writes;

		spot->is_hot |= samples >= LEAST_HOT_SAMPLES && 100 * samples >= usage->samples;
		spot->is_warm &= !spot->is_hot;
		user_code_sort(&spot->code);
	}
}

static int compare_usages(const void *left, const void *right)
{
	const struct usage *a = *(struct usage *const *)left, *b = *(struct usage *const *)right;

	return COMPARE(b->samples, a->samples) ?: strcmp(a->qualified_name, b->qualified_name) ?:
		COMPARE(layout_key(a->type), layout_key(b->type));
}

struct dwarves_error *usages_gather(struct usages *usages, const struct heat *heat,
				    const struct activity *activity)
{
	struct gathering gathering = { .usages = usages, .activity = activity, .store = usages->store };
	struct dwarves_error *error = NULL;
	struct heat_touch touch;

	for (size_t i = 0; !error && heat_row(heat, i); i++)
		error = count_row(&gathering, heat_row(heat, i));
	for (size_t i = 0; !error && !usages->store->has_failed && heat_row(heat, i); i++)
		error = add_row(&gathering, heat_row(heat, i));
	for (size_t i = 0; !error && !usages->store->has_failed && i < gathering.regions.count; i++)
		add_region(&gathering, gathering.regions.items[i]);
	for (size_t i = 0; !error && heat_touch(heat, i, &touch); i++)
		if (touch.row->outcome == HEAT_MEMBER && touch.object)
			add_touch(&gathering, &touch);
	for (size_t i = 0; !error && !usages->store->has_failed && i < usages->all.count; i++)
		find_hot_spots(usages->store, usages->all.items[i]);
	vector_sort(&usages->all, compare_usages);
	map_free(&gathering.region_of);
	map_free(&gathering.region_uses);
	map_free(&gathering.objects);
	return error;
}

void usages_free(struct usages *usages)
{
	map_free(&usages->by_type);
	map_free(&usages->by_layout);
	map_free(&usages->spots);
}

uint64_t usage_object_alignment(const struct usage *usage, uint64_t line_size)
{
	return usage->objects ? lowest_bit(usage->address_bits | line_size) : 0;
}
