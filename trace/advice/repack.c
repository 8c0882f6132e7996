#include "advice/repack.h"

#include "dwarves_query.h"

#define MOST_AFFINITIES 192
#define WEIGHT_SCALE 100000
/* Code that runs soon after other code finds its lines loaded, so all hot bytes are a group of their own. */
#define HOT_GOAL_WEIGHT (WEIGHT_SCALE / 4)
/* A plan that only gathers members must spare this share of the lines, or half as much if it was asked for.
 */
#define LEAST_GAIN 0.1
#define LEAST_SAMPLES 20
#define FEW_OBJECTS 32
#define MALLOC_ALIGNMENT 16

static struct dwarves_span span_in(const struct dwarves_type *type, size_t index, uint64_t offset,
				   uint64_t size)
{
	const struct dwarves_member *member = dwarves_type_member(type, index);

	return (struct dwarves_span){ .member = member,
				      .offset = offset - member->bit_offset / 8,
				      .size = size };
}

/* Any line of a large array may be the one that is used, so it has no neighbours. */
static void add_near_goal(struct store *store, struct goals *goals, const struct dwarves_type *type,
			  struct spot *const *spots, size_t count, uint32_t weight, bool takes_cooler)
{
	struct dwarves_span *spans = store_array(store, struct dwarves_span, count);
	struct dwarves_goal goal = { .kind = DWARVES_GOAL_NEAR, .weight = weight, .spans = spans };

	for (size_t i = 0; spans && i < count; i++)
		if ((spots[i]->is_hot || takes_cooler) && spots[i]->size <= goals->common.cacheline_size)
			spans[goal.count++] =
				span_in(type, spots[i]->member, spots[i]->offset, spots[i]->size);
	if (goal.count)
		store_push(store, &goals->list, goal);
}

static void add_wishes(struct store *store, struct goals *goals, const struct usage *usage,
		       const struct dwarves_type *type)
{
	for (size_t i = 0; i < usage->wishes.count; i++) {
		const struct wish *wish = &usage->wishes.items[i];
		size_t count = wish->kind == DWARVES_GOAL_OWN_LINES ? 0 : 2;
		struct dwarves_span *spans = store_array(store, struct dwarves_span, count);

		for (size_t j = 0; spans && j < count; j++)
			spans[j] = span_in(type, wish->spans[j].member, wish->spans[j].offset,
					   wish->spans[j].size);
		store_push(store, &goals->list,
			   (struct dwarves_goal){ .kind = wish->kind, .spans = spans, .count = count });
	}
}

static void add_pins(struct store *store, struct goals *goals, const struct dwarves_type *type,
		     const struct repack_opts *opts)
{
	const struct dwarves_member **members =
		store_array(store, const struct dwarves_member *, opts->pin_count);

	goals->pins = (struct dwarves_constraint){ .kind = DWARVES_PIN, .members = members };
	for (size_t i = 0; members && i < opts->pin_count; i++) {
		struct dwarves_path *path = NULL;
		struct dwarves_error *error = dwarves_type_member_by_path(type, opts->pins[i], &path);

		store->has_failed |= error && dwarves_error_code(error) == DWARVES_ERROR_NO_MEMORY;
		if (!error)
			members[goals->pins.count++] = path->outermost;
		dwarves_error_free(error);
		dwarves_path_free(path);
	}
	goals->common.constraints = &goals->pins;
	goals->common.constraint_count = goals->pins.count > 0;
}

/* An object from the heap that starts no cacheline shows that its allocator would not align it to one. */
static uint64_t heap_alignment(const struct usage *usage, uint64_t line_size)
{
	return usage->heap_address_bits % line_size ? lowest_bit(usage->heap_address_bits) : 0;
}

struct goals *goals_make(struct store *store, const struct usage *usage, const struct dwarves_type *type,
			 const struct repack_opts *opts)
{
	struct goals *goals = store_alloc(store, sizeof(*goals));
	size_t count = min_u64(usage->affinities.count, MOST_AFFINITIES);
	uint64_t total = 0;

	if (!goals)
		return NULL;
	type = dwarves_type_strip(type);
	goals->common = (struct dwarves_reorganize_opts){ .size = sizeof(goals->common),
							  .keep_cachelines = opts->keeps_cachelines,
							  .cacheline_size = opts->line_size };
	add_pins(store, goals, type, opts);
	for (size_t i = 0; i < count; i++)
		total += usage->affinities.items[i]->weight;
	for (size_t i = 0; i < count; i++) {
		const struct affinity *affinity = usage->affinities.items[i];

		add_near_goal(store, goals, type, affinity->spots.items, affinity->spots.count,
			      divide_up(affinity->weight * WEIGHT_SCALE, total), true);
	}
	goals->affinities = goals->list.count;
	add_near_goal(store, goals, type, usage->spots.items, usage->spots.count, HOT_GOAL_WEIGHT, false);
	goals->has_hot_goal = goals->list.count > goals->affinities;
	add_wishes(store, goals, usage, type);
	goals->locality = (struct dwarves_locality_opts){
		.size = sizeof(goals->locality),
		.goals = goals->list.items,
		.goal_count = goals->list.count,
		.reorganize = &goals->common,
		.object_alignment = usage_object_alignment(usage, opts->line_size),
		.allocator_alignment = min_u64(heap_alignment(usage, opts->line_size), MALLOC_ALIGNMENT),
		.flags = opts->forbids_growth ? DWARVES_LOCALITY_NO_GROWTH : 0,
	};
	return store->has_failed ? NULL : goals;
}

static double gain_of(const struct repack *repack)
{
	const struct dwarves_goal_outcome *use = &repack->lines_per_use, *hot = &repack->hot_lines;
	double of_uses = use->before ? 1 - use->after / use->before : 0;
	double of_hot = hot->before ? 1 - hot->after / hot->before : 0;

	return of_uses > of_hot ? of_uses : of_hot;
}

static enum repack_outcome outcome_of(const struct repack *repack)
{
	if (repack->plan->refusal)
		return REPACK_REFUSED;
	if (repack->plan->result != repack->plan->original &&
	    (repack->parted_pairs || (!repack->false_pairs && gain_of(repack) >= LEAST_GAIN / 2)))
		return REPACK_ADVISED;
	if (repack->usage->false_lines)
		return REPACK_NO_CURE;
	if (repack->usage->true_lines)
		return REPACK_TRUE_SHARING;
	return repack->goals->has_hot_goal ? REPACK_NO_GAIN : REPACK_NOT_HOT;
}

/* Addresses show it if they cover most samples, and keep repeating. */
static bool has_few_objects(const struct usage *usage)
{
	return usage->objects && usage->objects <= FEW_OBJECTS &&
	       2 * usage->addressed_samples >= usage->samples &&
	       usage->addressed_samples >= 4 * usage->objects;
}

struct repack repack_weigh(const struct usage *usage, const struct goals *goals,
			   const struct dwarves_plan *plan)
{
	struct repack repack = {
		.usage = usage, .goals = goals, .plan = plan, .has_few_objects = has_few_objects(usage)
	};
	const struct dwarves_goal_outcome *outcome;
	double total = 0;

	for (size_t i = 0; i < goals->affinities; i++)
		total += goals->list.items[i].weight;
	for (size_t i = 0; (outcome = dwarves_plan_goal_outcome(plan, i)); i++) {
		const struct dwarves_goal *goal = &goals->list.items[i];

		if (i < goals->affinities) {
			repack.lines_per_use.before += outcome->before * goal->weight / total;
			repack.lines_per_use.after += outcome->after * goal->weight / total;
		} else if (goal->kind == DWARVES_GOAL_NEAR) {
			repack.hot_lines = *outcome;
		} else if (goal->kind == DWARVES_GOAL_APART || goal->kind == DWARVES_GOAL_OWN_LINES) {
			repack.false_pairs++;
			repack.parted_pairs += outcome->after == 0 && plan->result != plan->original;
		}
	}
	if (dwarves_type_alignment(plan->result) >= goals->common.cacheline_size)
		repack.defeating_alignment = heap_alignment(usage, goals->common.cacheline_size);
	repack.outcome = outcome_of(&repack);
	return repack;
}

bool repack_is_worth_trying(const struct usage *usage, uint64_t profile_samples)
{
	return usage->false_lines || (usage->samples >= LEAST_SAMPLES &&
				      200 * usage->samples >= profile_samples && !has_few_objects(usage));
}

bool repack_is_worth_telling(const struct repack *repack)
{
	return repack->usage->false_lines ||
	       (repack->outcome == REPACK_ADVISED && gain_of(repack) >= LEAST_GAIN);
}

bool usage_holds(const struct usage *holder, const struct usage *part)
{
	for (size_t i = 0; i < holder->parts.count; i++)
		if (holder->parts.items[i] == part || usage_holds(holder->parts.items[i], part))
			return true;
	return false;
}

bool usage_wishes_to_part(const struct usage *usage)
{
	for (size_t i = 0; i < usage->wishes.count; i++)
		if (usage->wishes.items[i].kind == DWARVES_GOAL_APART ||
		    usage->wishes.items[i].kind == DWARVES_GOAL_OWN_LINES)
			return true;
	return false;
}
