/*
 * The search under rules for large structs: from the present order, make the best single move until none
 * helps. Pins and groups often leave no single move that does, so unless the lower bound is reached, anneal
 * from there. At last take back the moves that the size does not need.
 *
 * A move is judged by how far the rules are from being kept, then by where the data ends, then by the small
 * holes. The last matters before a cacheline-aligned member, where one move rarely frees a whole line.
 */
#include <string.h>

#include "base/arena.h"
#include "reorganize/search/rules.h"

#define STEP_BUDGET 60000000 /* members placed */
#define ANNEALING_BUDGET 20000000
#define ANNEALING_TRIALS_PER_PAIR 40
#define LARGEST_NATURAL_ALIGNMENT 64

struct score {
	uint64_t violation, end, small_holes;
};

/* Take @length members from position @from, and put them before what is at position @to now. */
struct move {
	size_t from, length, to;
};

struct search {
	const struct rules *rules;
	size_t count;
	uint32_t *order, *trial;
	bool *moved, *is_target;
	uint64_t *scratch;
	uint64_t steps;
};

static struct score score_of(struct search *search, const uint32_t *order)
{
	const struct order_problem *problem = search->rules->problem;
	struct score score = { rules_violation(search->rules, order, search->moved, search->scratch),
			       problem->start };

	for (size_t i = 0; i < search->count; i++) {
		uint64_t start = search->scratch[order[i]];

		score.small_holes +=
			min_u64(start, round_up(score.end, LARGEST_NATURAL_ALIGNMENT)) - score.end;
		score.end = start + problem->shapes[order[i]].bits;
	}
	search->steps += search->count;
	return score;
}

static bool is_better(struct score a, struct score b)
{
	return (COMPARE(a.violation, b.violation) ?: COMPARE(a.end, b.end) ?: COMPARE(a.small_holes, b.small_holes)) < 0;
}

static struct score try_move(struct search *search, struct move move)
{
	size_t filled = 0;

	for (size_t i = 0; i <= search->count; i++) {
		if (i == move.to) {
			memcpy(search->trial + filled, search->order + move.from,
			       move.length * sizeof(uint32_t));
			filled += move.length;
		}
		if (i < search->count && i - move.from >= move.length)
			search->trial[filled++] = search->order[i];
	}
	return score_of(search, search->trial);
}

static void make_move(struct search *search, struct move move, bool counts_as_moved)
{
	try_move(search, move);
	for (size_t i = 0; i < move.length; i++)
		search->moved[search->order[move.from + i]] = counts_as_moved;
	memcpy(search->order, search->trial, search->count * sizeof(uint32_t));
}

/* The members that are tied together from position @from on; 0 if they may not move. */
static size_t movable_length(const struct search *search, size_t from)
{
	const struct member_rule *rules = search->rules->members;
	bool stays = rules[search->order[from]].stays || rules[search->order[from]].is_tied;
	size_t length = 1;

	for (; from + length < search->count && rules[search->order[from + length]].is_tied; length++)
		stays |= rules[search->order[from + length]].stays;
	return stays ? 0 : length;
}

/* While the rules are kept, only a hole or the end of a stage is worth moving to. */
static struct score mark_targets(struct search *search)
{
	const struct rules *rules = search->rules;
	struct score score = score_of(search, search->order);
	uint64_t end = rules->problem->start;

	for (size_t i = 0; i < search->count; i++) {
		uint32_t member = search->order[i];

		search->is_target[i] =
			score.violation || search->scratch[member] > end ||
			(i && rules->members[search->order[i - 1]].stage != rules->members[member].stage);
		end = search->scratch[member] + rules->problem->shapes[member].bits;
	}
	search->is_target[search->count] = true;
	return score;
}

static bool keeps_stage(const struct search *search, struct move move)
{
	const struct member_rule *rules = search->rules->members;
	uint32_t stage = rules[search->order[move.from]].stage;

	return (!move.to || rules[search->order[move.to - 1]].stage <= stage) &&
	       (move.to == search->count || rules[search->order[move.to]].stage >= stage);
}

static bool improve(struct search *search)
{
	struct score best = mark_targets(search);
	struct move best_move = { 0 };

	for (size_t from = 0; from < search->count && search->steps < STEP_BUDGET; from++) {
		struct move move = { from, movable_length(search, from) };

		for (move.to = 0; move.length && move.to <= search->count && search->steps < STEP_BUDGET;
		     move.to++) {
			if (!search->is_target[move.to] || move.to - from <= move.length ||
			    !keeps_stage(search, move))
				continue;

			struct score score = try_move(search, move);

			if (is_better(score, best)) {
				best = score;
				best_move = move;
			}
		}
	}
	if (best_move.length)
		make_move(search, best_move, true);
	return best_move.length;
}

/* Put one moved member back among those that stayed, if that costs nothing. */
static bool take_back(struct search *search)
{
	uint64_t align = search->rules->problem->align,
		 size = round_up(score_of(search, search->order).end, align);

	for (size_t from = 0; from < search->count && search->steps < STEP_BUDGET; from++) {
		struct move move = { from,
				     search->moved[search->order[from]] ? movable_length(search, from) : 0 };

		for (size_t i = 0; move.length && i < search->count; i++)
			if (!search->moved[search->order[i]] && search->order[i] < search->order[from])
				move.to = i + 1;

		struct score score = move.length ? try_move(search, move) : (struct score){ 1 };

		if (!score.violation && round_up(score.end, align) <= size) {
			make_move(search, move, false);
			return true;
		}
	}
	return false;
}

/* The same sequence on every machine. */
static uint32_t next_random(uint64_t *state)
{
	*state = *state * UINT64_C(6364136223846793005) + 1;
	return *state >> 33;
}

/* Whether the members at @from, after a move, stand in their old order among those that stayed. */
static bool is_home(const struct search *search, struct move move)
{
	uint32_t member = search->order[move.from];

	for (size_t i = 0; i < search->count; i++)
		if (!search->moved[search->order[i]] && i - move.from >= move.length &&
		    (search->order[i] < member) != (i < move.to))
			return false;
	return true;
}

/* In bits. A move must gain half a byte, and the rules weigh more as @progress goes from 0 to 1. */
static double energy_of(struct score score, size_t moves, double progress)
{
	return (double)(score.end + score.small_holes + 4 * moves) +
	       (double)score.violation * (12 + 52 * progress);
}

static size_t count_moved(const struct search *search)
{
	size_t moves = 0;

	for (size_t i = 0; i < search->count; i++)
		moves += search->moved[i];
	return moves;
}

/* Take random moves, at first also some that do harm. The best order seen ends up in the search. */
static void anneal(struct search *search, uint32_t *best_order, bool *best_moved)
{
	const size_t count = search->count;
	const uint64_t trials = min_u64(ANNEALING_TRIALS_PER_PAIR * count * count, ANNEALING_BUDGET / count);
	const uint64_t align = search->rules->problem->align, least = rules_least_size(search->rules);
	struct score now = score_of(search, search->order);
	uint64_t random = 1, best_size = UINT64_MAX;
	size_t moves = count_moved(search), best_moves = 0;

	for (uint64_t trial = 0; trial < trials && best_size > least; trial++) {
		uint64_t size = round_up(now.end, align);

		if (!now.violation && (COMPARE(size, best_size) ?: COMPARE(moves, best_moves)) < 0) {
			memcpy(best_order, search->order, count * sizeof(*best_order));
			memcpy(best_moved, search->moved, count);
			best_size = size;
			best_moves = moves;
		}

		struct move move = { .from = next_random(&random) % count };

		move.length = movable_length(search, move.from);
		move.to = next_random(&random) % (count + 1);
		if (!move.length || move.to - move.from <= move.length || !keeps_stage(search, move))
			continue;

		double progress = (double)trial / (double)trials;
		double tolerance = 16 * (1 - progress) * __builtin_ctz(next_random(&random) | 1U << 31);
		bool counts = !is_home(search, move);
		size_t new_moves =
			moves + move.length * counts - move.length * search->moved[search->order[move.from]];
		struct score score = try_move(search, move);

		if (energy_of(score, new_moves, progress) <= energy_of(now, moves, progress) + tolerance) {
			make_move(search, move, counts);
			now = score;
			moves = new_moves;
		}
	}
	if (best_size != UINT64_MAX) {
		memcpy(search->order, best_order, count * sizeof(*best_order));
		memcpy(search->moved, best_moved, count);
	}
}

struct dwarves_error *rules_search_nearby(const struct rules *rules, uint32_t *order, bool *moved,
					  bool *found)
{
	size_t count = rules->problem->count;
	struct arena arena = { 0 };
	struct search search = {
		.rules = rules,
		.count = count,
		.order = order,
		.moved = memset(moved, 0, count),
		.trial = arena_alloc(&arena, count * sizeof(uint32_t)),
		.is_target = arena_alloc(&arena, count + 1),
		.scratch = arena_alloc(&arena, 2 * count * sizeof(uint64_t)),
	};
	uint32_t *best_order = arena_alloc(&arena, count * sizeof(*best_order));
	bool *best_moved = arena_alloc(&arena, count);
	bool has_memory = best_order && best_moved && search.trial && search.is_target && search.scratch;

	for (uint32_t i = 0; i < count; i++)
		order[i] = i;
	while (has_memory && improve(&search))
		;
	if (has_memory)
		anneal(&search, best_order, best_moved);
	search.steps = 0;
	*found = has_memory && !score_of(&search, order).violation;
	while (*found && take_back(&search))
		;
	arena_free(&arena);
	return has_memory ? NULL : error_no_memory();
}
