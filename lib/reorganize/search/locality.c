/*
 * One move seldom saves a cacheline. In
 *
 *	struct flow { long key; char name[56]; int state, tries; char rule[56]; long bytes; };
 *
 * `state` can join `key` only if `tries` comes along, or else the struct grows. So the search anneals: it
 * makes changes at random, at first also some that do harm or break a rule, and remembers the best layout
 *that is allowed. Most changes are aimed, since among 300 members a blind one is never of use. At last every
 *move and alignment that does not pay for itself is taken back.
 */
#include <string.h>

#include "reorganize/search/locality_cost.h"

#define STEP_BUDGET 60000000
#define ROUNDS 6
#define TRIALS_PER_PAIR 60 /* of members, in one round */
#define LEAST_TRIALS 2000

struct search {
	const struct locality_problem *problem;
	const struct member_rule *rules;
	size_t count;
	struct locality_meter meter;
	struct locality_layout now, trial, *best;
	struct locality_cost best_cost;
	uint32_t *run; /* scratch */
	uint64_t random;
};

/* The same sequence on every machine. */
static uint32_t random_below(struct search *search, size_t limit)
{
	search->random = search->random * UINT64_C(6364136223846793005) + 1;
	return (search->random >> 33) % limit;
}

static void copy_layout(struct locality_layout *to, const struct locality_layout *from, size_t count)
{
	memcpy(to->order, from->order, count * sizeof(*to->order));
	memcpy(to->moved, from->moved, count);
	memcpy(to->aligned, from->aligned, count);
	to->is_struct_aligned = from->is_struct_aligned;
}

static size_t position_of(const struct search *search, uint32_t shape)
{
	size_t position = 0;

	while (search->trial.order[position] != shape)
		position++;
	return position;
}

/* Whether the shapes from @first on stand in their old order among those that have not moved. */
static bool is_home(const struct search *search, size_t first, size_t length)
{
	const uint32_t *order = search->trial.order;
	size_t before = first, after = first + length;

	while (before && search->trial.moved[order[before - 1]])
		before--;
	while (after < search->count && search->trial.moved[order[after]])
		after++;
	return (!before || order[before - 1] < order[first]) &&
	       (after == search->count || order[after] > order[first]);
}

/*
 * In the trial, put @shape and what is tied to it before position @to, or as near to that as its stage lets
 * it. Returns the position after it, or @to if it must stay.
 */
static size_t relocate(struct search *search, uint32_t shape, size_t to)
{
	const struct member_rule *rules = search->rules;
	uint32_t *order = search->trial.order;
	size_t length = 1;

	if (shape == LOCALITY_FIXED)
		return to;
	while (shape && rules[shape].is_tied)
		shape--;

	bool stays = rules[shape].stays;
	size_t from = position_of(search, shape);

	for (; shape + length < search->count && rules[shape + length].is_tied; length++)
		stays |= rules[shape + length].stays;
	if (stays)
		return to;
	while (to < search->count &&
	       (rules[order[to]].is_tied || rules[order[to]].stage < rules[shape].stage))
		to++;
	while (to && rules[order[to - 1]].stage > rules[shape].stage)
		to--;
	if (to >= from && to <= from + length)
		return from + length;
	memcpy(search->run, order + from, length * sizeof(*order));
	if (to < from) {
		memmove(order + to + length, order + to, (from - to) * sizeof(*order));
	} else {
		to -= length;
		memmove(order + from, order + from + length, (to - from) * sizeof(*order));
	}
	memcpy(order + to, search->run, length * sizeof(*order));
	memset(search->trial.moved + shape, !is_home(search, to, length), length);
	return to + length;
}

static void send_home(struct search *search, uint32_t shape)
{
	size_t to = 0;

	for (size_t i = 0; i < search->count; i++)
		if (!search->trial.moved[search->trial.order[i]] && search->trial.order[i] < shape)
			to = i + 1;
	relocate(search, shape, to);
	if (is_home(search, position_of(search, shape), 1))
		search->trial.moved[shape] = false;
}

/* The first shape with a flag, from a random one on. */
static uint32_t random_flagged(struct search *search, const bool *flags)
{
	uint32_t shape = random_below(search, search->count);

	for (size_t i = 0; i < search->count && !flags[shape]; i++)
		shape = shape + 1 < search->count ? shape + 1 : 0;
	return shape;
}

static uint32_t random_shape_of(struct search *search, const struct locality_goal *goal)
{
	uint32_t shape = goal->count ? goal->spans[random_below(search, goal->count)].shape : LOCALITY_FIXED;

	return shape == LOCALITY_FIXED ? search->trial.order[0] : shape;
}

static size_t random_place_beside(struct search *search, uint32_t shape)
{
	return position_of(search, shape) + random_below(search, 2);
}

/* The most strictly aligned come first, which leaves no hole between them. Large ones are left out. */
static void gather(struct search *search, const struct locality_goal *goal, size_t to)
{
	const struct shape *shapes = search->problem->rules->problem->shapes;
	const uint64_t line_bits = search->problem->rules->line_bits;

	for (uint64_t align = line_bits; align; align /= 2) {
		for (size_t i = 0; i < goal->count; i++) {
			uint32_t shape = goal->spans[i].shape;

			if (shape != LOCALITY_FIXED && shapes[shape].align == align &&
			    shapes[shape].bits < line_bits)
				to = relocate(search, shape, to);
		}
	}
}

/* Two of one size can trade places without shifting any other. */
static void trade_places(struct search *search, uint32_t shape, size_t near)
{
	const struct shape *shapes = search->problem->rules->problem->shapes;
	size_t step = random_below(search, 2) ? 1 : SIZE_MAX;

	for (size_t i = near + step * (1 + random_below(search, 4)); i < search->count; i += step) {
		uint32_t other = search->trial.order[i];
		size_t from = position_of(search, shape);

		if (other == shape || shapes[other].bits != shapes[shape].bits)
			continue;
		relocate(search, shape, i);
		relocate(search, other, from + (i < from));
		return;
	}
}

/* Offer a member that fits to one of the holes. */
static void fill_hole(struct search *search)
{
	const struct shape *shapes = search->problem->rules->problem->shapes;
	const uint32_t *order = search->trial.order;
	uint64_t end = search->problem->rules->problem->start, room = 0;
	size_t holes = 0, to = 0;

	for (size_t i = 0; i < search->count; i++) {
		uint64_t start = search->trial.aligned[order[i]]
					 ? round_up(end, search->meter.rules.line_bits)
					 : place_member(&shapes[order[i]], end);

		if (start > end && !random_below(search, ++holes)) {
			to = i;
			room = start - end;
		}
		end = start + shapes[order[i]].bits;
	}
	for (size_t i = 0, first = random_below(search, search->count); holes && i < search->count; i++) {
		uint32_t shape = (first + i) % search->count;

		if (shapes[shape].bits && shapes[shape].bits <= room) {
			relocate(search, shape, to);
			return;
		}
	}
}

static void change_alignment(struct search *search, uint32_t shape)
{
	struct locality_layout *trial = &search->trial;
	bool wanted = !trial->aligned[shape] && search->problem->is_alignable[shape];

	if (random_below(search, 2))
		trial->aligned[random_flagged(search, trial->aligned)] = false;
	trial->aligned[shape] = wanted;
	trial->is_struct_aligned = !random_below(search, 4);
}

enum change {
	CHANGE_ANY_MOVE,
	CHANGE_MOVE_AWAY,
	CHANGE_JOIN,
	CHANGE_TRADE,
	CHANGE_GATHER,
	CHANGE_FILL_HOLE,
	CHANGE_SEND_HOME,
	CHANGE_ALIGNMENT, /* last, since it may not be allowed */
};

static void change_trial(struct search *search)
{
	const struct locality_problem *problem = search->problem;
	const struct locality_goal *goal = &problem->goals[random_below(search, problem->goal_count)];
	uint32_t shape = random_shape_of(search, goal), mate = random_shape_of(search, goal);
	uint32_t any = random_below(search, search->count);
	size_t anywhere = random_below(search, search->count + 1);
	bool is_aimed = random_below(search, 4);

	switch ((enum change)random_below(search, CHANGE_ALIGNMENT + problem->may_grow)) {
	case CHANGE_ANY_MOVE:
		relocate(search, is_aimed ? any : random_flagged(search, search->trial.moved), anywhere);
		break;
	case CHANGE_MOVE_AWAY:
		relocate(search, shape, anywhere);
		break;
	case CHANGE_JOIN:
		relocate(search, shape, random_place_beside(search, mate));
		break;
	case CHANGE_TRADE:
		trade_places(search, shape, position_of(search, mate));
		break;
	case CHANGE_GATHER:
		gather(search, goal, is_aimed ? random_place_beside(search, mate) : anywhere);
		break;
	case CHANGE_FILL_HOLE:
		fill_hole(search);
		break;
	case CHANGE_SEND_HOME:
		send_home(search, random_flagged(search, search->trial.moved));
		break;
	case CHANGE_ALIGNMENT:
		change_alignment(search, is_aimed ? shape : any);
		break;
	}
}

static struct locality_cost measure_trial(struct search *search)
{
	struct locality_cost cost = locality_measure(&search->meter, &search->trial);
	int rank = COMPARE(cost.violation, search->best_cost.violation)
			   ?: COMPARE(cost.lines, search->best_cost.lines);

	if (rank < 0) {
		copy_layout(search->best, &search->trial, search->count);
		search->best_cost = cost;
	}
	return cost;
}

static int64_t energy_of(struct locality_cost cost, int64_t violation_cost)
{
	return cost.lines + cost.guidance + (int64_t)min_u64(cost.violation, 1 << 20) * violation_cost;
}

/* @heat is about the harm that a change may do at the start. A rule weighs more with each sixteenth. */
static void anneal(struct search *search, uint64_t trials, int64_t heat)
{
	struct locality_cost now = locality_measure(&search->meter, &search->now);

	for (uint64_t i = 0; i < trials; i++) {
		int64_t violation_cost = 2 * MOVE_COST << (16 * i / trials);
		int64_t tolerance = heat * (int64_t)(trials - i) / (int64_t)trials *
				    __builtin_ctz(random_below(search, 1 << 20) | 1 << 20);

		copy_layout(&search->trial, &search->now, search->count);
		do
			change_trial(search);
		while (!random_below(search, 3));

		struct locality_cost cost = measure_trial(search);

		if (energy_of(cost, violation_cost) <= energy_of(now, violation_cost) + tolerance) {
			copy_layout(&search->now, &search->trial, search->count);
			now = cost;
		}
	}
}

/* Moved members that ended up side by side can often stand in their old order. */
static void sort_neighbours(struct search *search)
{
	for (size_t i = 1; i < search->count; i++) {
		uint32_t first = search->best->order[i - 1], second = search->best->order[i];

		if (first < second || !search->best->moved[first] || !search->best->moved[second])
			continue;
		copy_layout(&search->trial, search->best, search->count);
		search->trial.order[i - 1] = second;
		search->trial.order[i] = first;
		if (search->problem->is_alignable[second] && search->trial.aligned[first]) {
			search->trial.aligned[first] = search->trial.aligned[second];
			search->trial.aligned[second] = true;
		}
		measure_trial(search);
	}
}

static void take_back(struct search *search)
{
	for (int64_t before = INT64_MAX; search->best_cost.lines < before;) {
		before = search->best_cost.lines;
		sort_neighbours(search);
		for (uint32_t shape = 0; shape < search->count; shape++) {
			if (search->best->moved[shape]) {
				copy_layout(&search->trial, search->best, search->count);
				send_home(search, shape);
				measure_trial(search);
			}
			if (search->best->aligned[shape]) {
				copy_layout(&search->trial, search->best, search->count);
				search->trial.aligned[shape] = false;
				measure_trial(search);
			}
		}
	}
}

static bool layout_start(struct locality_layout *layout, size_t count, struct arena *arena)
{
	*layout = (struct locality_layout){ .order = arena_alloc(arena, (count + 1) * sizeof(uint32_t)),
					    .moved = arena_alloc(arena, count + 1),
					    .aligned = arena_alloc(arena, count + 1) };
	return layout->order && layout->moved && layout->aligned;
}

/* Rounds take turns: one starts afresh, and the next goes on from the best so far, with less heat. */
static void run_rounds(struct search *search, const struct locality_layout *start)
{
	uint64_t wanted = max_u64(TRIALS_PER_PAIR * search->count * search->count, LEAST_TRIALS);
	uint64_t trials = min_u64(wanted, STEP_BUDGET / ROUNDS / max_u64(search->meter.steps, 1));
	int64_t heat = trials < wanted ? MOVE_COST / 2 : 2 * MOVE_COST;

	search->best_cost = locality_measure(&search->meter, start);
	for (unsigned round = 0; round < ROUNDS; round++) {
		bool goes_on = round % 2 || (round && trials < wanted);

		copy_layout(&search->now, goes_on ? search->best : start, search->count);
		anneal(search, trials, goes_on ? heat / 2 : heat << round / 2);
		take_back(search);
	}
}

struct dwarves_error *locality_search(const struct locality_problem *problem, struct locality_layout *layout,
				      struct dwarves_goal_outcome *outcomes, uint64_t *cost)
{
	const size_t count = problem->rules->problem->count;
	struct arena arena = { 0 };
	struct locality_layout start;
	struct search search = { .problem = problem,
				 .rules = problem->rules->members,
				 .count = count,
				 .best = layout,
				 .run = arena_alloc(&arena, (count + 1) * sizeof(uint32_t)),
				 .random = 1 };
	bool has_memory = search.run && layout_start(&start, count, &arena) &&
			  layout_start(&search.now, count, &arena) &&
			  layout_start(&search.trial, count, &arena) &&
			  locality_meter_start(&search.meter, problem, &arena);

	if (has_memory && count && problem->goal_count) {
		copy_layout(&start, layout, count);
		run_rounds(&search, &start);
	}
	if (has_memory)
		*cost = locality_measure(&search.meter, layout).lines;
	for (size_t i = 0; has_memory && i < problem->goal_count; i++)
		outcomes[i] =
			(struct dwarves_goal_outcome){ .before = (double)search.meter.present[i] / LINE_COST,
						       .after = (double)search.meter.values[i] / LINE_COST };
	arena_free(&arena);
	return has_memory ? NULL : error_no_memory();
}
