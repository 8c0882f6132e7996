/* Structs that are taken for each other, through untyped pointers or by declarations that disagree. */
#include "patch/flows/graph.h"

/* Up to two views that have some key. Two are enough to find one that is not the view at hand. */
struct view_pair {
	const struct finding *views[2];
};

enum view_key {
	VIEW_NAMED_START,
	VIEW_UNNAMED_START,
	VIEW_UNNAMED_WHOLE
};

static uint64_t key_of_view(const struct finding *view, enum view_key kind, uint32_t last)
{
	return (uint64_t)kind << 48 | (uint64_t)last << 32 |
	       view->numbers[2 * last + (kind != VIEW_NAMED_START)];
}

static void put_view(struct pool *pool, struct map *views, uint64_t key, const struct finding *view)
{
	struct view_pair *pair = map_get(views, key) ?: pool_alloc(pool, sizeof(*pair));

	if (pool_put(pool, views, key, pair) && !pair->views[1] &&
	    (!pair->views[0] || pair->views[0]->a != view->a))
		pair->views[pair->views[0] != NULL] = view;
}

static const struct finding *other_view(const struct map *views, const struct finding *view,
					enum view_key kind, uint32_t last)
{
	const struct view_pair *pair = map_get(views, key_of_view(view, kind, last));

	return pair ? pair->views[pair->views[0] && pair->views[0]->a == view->a] : NULL;
}

/*
 * Two structs that both go untyped, and start alike, may be taken for each other: `struct any { int type;
 * long serial; }` for any event. They start alike if names and types agree, or if all the types of one start
 * the other.
 */
static void keep_common_starts(struct dwarves_patch *patch)
{
	struct map views = { 0 };

	for (size_t i = 0; i < patch->findings.count; i++) {
		const struct finding *view = patch->findings.items[i];

		for (uint32_t last = 1; view->kind == FINDING_VIEW && last < view->number_count / 2; last++) {
			put_view(&patch->pool, &views, key_of_view(view, VIEW_NAMED_START, last), view);
			put_view(&patch->pool, &views, key_of_view(view, VIEW_UNNAMED_START, last), view);
			if (last + 1 == view->number_count / 2)
				put_view(&patch->pool, &views, key_of_view(view, VIEW_UNNAMED_WHOLE, last),
					 view);
		}
	}
	for (size_t i = 0; i < patch->findings.count; i++) {
		const struct finding *view = patch->findings.items[i];
		uint32_t count = view->kind == FINDING_VIEW && view->subject != UINT32_MAX
					 ? view->number_count / 2
					 : 0;

		for (uint32_t last = 1; last < count; last++) {
			const struct finding *other =
				other_view(&views, view, VIEW_NAMED_START, last)
					?: other_view(&views, view,
						      last + 1 == count ? VIEW_UNNAMED_START
									: VIEW_UNNAMED_WHOLE,
						      last);
			struct use use = use_of_finding(view);

			if (!other)
				continue;
			use.text = pool_format(&patch->pool,
					       "its address goes through an untyped pointer, and so does "
					       "that of %s, which starts alike",
					       other->text);
			for (uint32_t member = 0; member <= last; member++)
				demand_add(patch, patch->subjects.items[view->subject], DWARVES_FENCE, member,
					   use);
		}
	}
	map_free(&views);
}

static bool is_ever_given(const struct map *given, const struct finding *taken)
{
	for (uint32_t i = 1; i < taken->number_count; i++)
		if (map_get(given, taken->numbers[i]))
			return true;
	return false;
}

/* Whether all the types of the struct that is @taken start @subject. keep_common_starts() sees to those. */
static bool is_start_of(const struct map *views, const struct finding *taken, uint32_t subject)
{
	const struct finding *view = map_get(views, subject);

	return view && taken->member && taken->member <= view->number_count / 2 &&
	       view->numbers[2 * taken->member - 1] == taken->numbers[0];
}

/*
 * A container gives back what was put into it. If a struct comes out whose address never goes untyped, as in
 * `struct raw { uint64_t words[3]; } *raw = node->value`, then it is laid over whatever did go in.
 */
static void decline_overlaid(struct flows *flows)
{
	struct dwarves_patch *patch = flows->patch;
	struct map given = { 0 }, views = { 0 };

	for (size_t i = 0; i < patch->findings.count; i++) {
		const struct finding *finding = patch->findings.items[i];

		if (finding->kind == FINDING_GIVEN_STRUCT)
			pool_put(&patch->pool, &given, finding->a, finding);
		else if (finding->kind == FINDING_VIEW)
			pool_put(&patch->pool, &views, finding->subject, finding);
	}
	for (size_t i = 0; i < patch->findings.count; i++) {
		const struct finding *taken = patch->findings.items[i];

		if (taken->kind != FINDING_TAKEN_FOR_STRUCT || is_ever_given(&given, taken))
			continue;
		flows_walk(flows, taken->a, false);
		for (size_t j = 0; j < flows->reached.count; j++) {
			const struct carrier *carrier = flows->reached.items[j];

			for (size_t k = 0; k < carrier->events.count; k++) {
				const struct finding *entry = carrier->events.items[k];
				bool is_its_address = entry->kind == FINDING_ENTERS ||
						      (entry->kind == FINDING_MEMBER_ENTERS &&
						       entry->member == BOUNDS_NONE);

				if (is_its_address && patch->subjects.items[entry->subject]->is_open &&
				    !is_start_of(&views, taken, entry->subject))
					flows_decline(flows, patch->subjects.items[entry->subject], entry,
						      pool_format(&patch->pool, "that is taken for %s",
								  taken->text),
						      taken);
			}
		}
	}
	map_free(&given);
	map_free(&views);
}

/* The linker of C pairs names, whatever types two units give them. */
static void decline_misdeclared(struct flows *flows)
{
	struct dwarves_patch *patch = flows->patch;
	struct map declarations = { 0 };

	for (size_t i = 0; i < patch->findings.count; i++) {
		const struct finding *finding = patch->findings.items[i];

		if (finding->kind != FINDING_DECLARED)
			continue;

		struct view_pair *pair =
			map_get(&declarations, finding->a) ?: pool_alloc(&patch->pool, sizeof(*pair));

		if (pool_put(&patch->pool, &declarations, finding->a, pair))
			pair->views[pair->views[0] != NULL] = finding;
	}
	for (size_t i = 0; i < patch->findings.count; i++) {
		const struct finding *finding = patch->findings.items[i];
		const struct view_pair *pair =
			finding->kind == FINDING_EXPORTED ? map_get(&declarations, finding->a) : NULL;

		if (pair && pair->views[1])
			flows_decline(flows, patch->subjects.items[finding->subject], finding,
				      "that another file declares with another type",
				      pair->views[pair->views[0]->b == finding->b]);
	}
	map_free(&declarations);
}

void views_judge(struct flows *flows)
{
	decline_overlaid(flows);
	decline_misdeclared(flows);
	keep_common_starts(flows->patch);
}
