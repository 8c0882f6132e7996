/*
 * The smallest order.
 *
 * With bit-fields or over-aligned members this is bin packing, so no method is both quick and exact for
 * every struct. Real ones are easy, though, because sizes come in steps of the struct's alignment. We
 * take the best of the present and the greedy orders and ask whether one step less is possible. That
 * size leaves a known slack for holes, and nearly always it is negative or less than a lower bound on
 * the holes (see may_fit()).
 *
 * What remains goes to a depth-first search that appends one member at a time, smallest hole first. It
 * branches on classes, not on members, and three rules cut it down:
 *
 *  - The lower bound applies again to what is left at each node.
 *  - Starting later never lets a member end earlier. So if the same members have been placed before with
 *    no more holes, and that led nowhere, this leads nowhere either.
 *  - A member that fits without a hole, and whose size is a multiple of every alignment left, can come
 *    next without loss: taking it from further on shifts the members between by whole periods.
 *
 * If the search runs dry, the size is proven. If it runs out of steps, it is not.
 */
#include <string.h>

#include "reorganize/search/order_greedy.h"

enum {
	ALWAYS_EXACT_MEMBERS = 16,
	STEP_BUDGET = 400000, /* a step is one look at one class */
	MEMO_BITS = 16,
	NO_CLASS = -1,
};

/* The state before the member at some depth is chosen, and the choice. */
struct node {
	uint64_t position;
	uint64_t slack;
	int64_t class;
};

struct memo_entry {
	uint64_t key;
	uint64_t failing_slack; /* any slack below this fails; 0 in an unused entry */
};

struct search {
	const struct order_problem *problem;
	struct arena arena;
	struct shape_classes classes;
	uint32_t *candidate;
	uint32_t *left;	   /* members not yet placed, by class */
	uint64_t *weights; /* of each class in the key */
	uint64_t key;	   /* names the multiset of placed members */
	bool exact_keys;   /* no two multisets share a key */
	struct memo_entry *memo;
	size_t memo_size;
	struct node *path;
	uint64_t deadline;
	int64_t steps;
	bool doubtful; /* a branch was given up without proof */
};

/*
 * A lower bound on the holes, seen from one alignment, the level. Each member aligned at least that
 * strictly starts on a multiple of the level, and so does the next one. The gap between its end and a
 * multiple of the level must be made up by holes and by other members, which count only with their size
 * modulo the level. Such a filler serves one gap, so it gives at most the widest.
 */
static uint64_t least_waste(const struct search *search, uint64_t position, uint64_t level)
{
	const struct shape_classes *classes = &search->classes;
	uint64_t mask = level - 1, gaps = -position & mask, widest = gaps, filled = 0;

	/* A bit-field need not start on a multiple of its alignment, so it is always a filler. */
	for (size_t i = 0; i < classes->count && classes->items[i].shape.align >= level; i++) {
		const struct shape *shape = &classes->items[i].shape;

		if (shape->unit || !search->left[i])
			continue;
		gaps += search->left[i] * (-shape->bits & mask);
		widest = max_u64(widest, -shape->bits & mask);
	}
	for (size_t i = 0; i < classes->count && filled < gaps; i++) {
		const struct shape *shape = &classes->items[i].shape;

		if (shape->unit || shape->align < level)
			filled += search->left[i] * min_u64(shape->bits & mask, widest);
	}
	/* The last gap need only reach the deadline. */
	filled += -search->deadline & mask;
	return gaps > filled ? gaps - filled : 0;
}

/* False only if the members that are left cannot follow @node. */
static bool may_fit(struct search *search, const struct node *node)
{
	uint64_t level = 0;

	for (size_t i = 0; i < search->classes.count; i++) {
		const struct shape *shape = &search->classes.items[i].shape;

		if (!search->left[i] || shape->align == level)
			continue;
		level = shape->align;
		search->steps -= (int64_t)search->classes.count;
		if (least_waste(search, node->position, level) > node->slack)
			return false;
	}
	return true;
}

/* Whether these members were placed before with at least this slack. Remembers them if not. */
static bool seen_better(struct search *search, const struct node *node)
{
	uint64_t slot = search->key;

	if (slot >= search->memo_size)
		slot = slot * 0x9e3779b97f4a7c15 >> (64 - MEMO_BITS);

	struct memo_entry *entry = &search->memo[slot];

	if (entry->key == search->key && node->slack < entry->failing_slack) {
		search->doubtful |= !search->exact_keys;
		return true;
	}
	*entry = (struct memo_entry){ search->key, node->slack + 1 };
	return false;
}

/* A class whose member can come next without loss, or NO_CLASS. */
static int64_t free_choice(const struct search *search, const struct node *node)
{
	uint64_t period = 0;

	for (size_t i = 0; i < search->classes.count; i++) {
		const struct shape *shape = &search->classes.items[i].shape;

		if (!search->left[i])
			continue;
		period = max_u64(period, shape->align);
		if (!(shape->bits & (period - 1)) && !hole_before(shape, node->position))
			return (int64_t)i;
	}
	return NO_CLASS;
}

/* The class to try after node->class, in order of hole and then of index, or NO_CLASS. */
static int64_t next_choice(struct search *search, const struct node *node)
{
	const struct shape_class *items = search->classes.items;
	int64_t best = free_choice(search, node);

	search->steps -= (int64_t)search->classes.count;
	if (best != NO_CLASS)
		return node->class == NO_CLASS ? best : NO_CLASS;

	uint64_t tried = node->class == NO_CLASS ? 0 : hole_before(&items[node->class].shape, node->position);
	uint64_t least = node->slack + 1;

	for (int64_t i = 0; i < (int64_t)search->classes.count && least > tried; i++) {
		uint64_t hole = hole_before(&items[i].shape, node->position);

		if (search->left[i] && hole < least && hole >= tried + (i <= node->class)) {
			least = hole;
			best = i;
		}
	}
	return best;
}

static void place_choice(struct search *search, size_t depth)
{
	struct node *node = &search->path[depth];
	const struct shape_class *class = &search->classes.items[node->class];

	search->candidate[depth] = class->members[class->count - search->left[node->class]--];
	search->key += search->weights[node->class];
	node[1] = (struct node){ end_after(&class->shape, node->position),
				 node->slack - hole_before(&class->shape, node->position), NO_CLASS };
}

static void undo_choice(struct search *search, size_t depth)
{
	search->left[search->path[depth].class]++;
	search->key -= search->weights[search->path[depth].class];
}

/* Search from path[0]. True if search->candidate now meets the goal. */
static bool descend(struct search *search)
{
	size_t depth = 0;

	memset(search->memo, 0, search->memo_size * sizeof(*search->memo));
	while (search->steps > 0) {
		struct node *node = &search->path[depth];

		node->class = next_choice(search, node);
		if (node->class == NO_CLASS) {
			if (!depth)
				return false;
			undo_choice(search, --depth);
			continue;
		}
		place_choice(search, depth);
		if (depth + 1 == movable_count(search->problem))
			return true;
		if (seen_better(search, node + 1) || !may_fit(search, node + 1))
			undo_choice(search, depth);
		else
			depth++;
	}
	search->doubtful = true;
	return false;
}

/* The key is a number with one digit per class. If that needs over 64 bits, it is a hash instead. */
static bool prepare_memo(struct search *search)
{
	size_t count = search->classes.count;
	uint64_t keys = 1;

	search->weights = arena_alloc(&search->arena, count * sizeof(*search->weights));
	if (!search->weights)
		return false;
	search->exact_keys = true;
	for (size_t i = 0; i < count; i++) {
		search->weights[i] = keys;
		if (__builtin_mul_overflow(keys, search->classes.items[i].count + 1ULL, &keys))
			search->exact_keys = false;
		if (!search->exact_keys)
			keys = (keys ^ keys >> 31 ^ i) * 0xbf58476d1ce4e5b9 | 1;
	}
	search->memo_size = search->exact_keys ? min_u64(keys, 1 << MEMO_BITS) : 1 << MEMO_BITS;
	search->memo = arena_alloc(&search->arena, search->memo_size * sizeof(*search->memo));
	return search->memo;
}

static bool prepare(struct search *search)
{
	const struct order_problem *problem = search->problem;

	if (!order_classify(problem, &search->arena, &search->classes))
		return false;
	search->candidate = arena_alloc(&search->arena, problem->count * sizeof(*search->candidate));
	search->left = arena_alloc(&search->arena, search->classes.count * sizeof(*search->left));
	search->path = arena_alloc(&search->arena, (problem->count + 1) * sizeof(*search->path));
	if (!search->candidate || !search->left || !search->path)
		return false;
	order_reset(problem, search->candidate);
	search->steps = movable_count(problem) <= ALWAYS_EXACT_MEMBERS ? INT64_MAX : STEP_BUDGET;
	return true;
}

/* The goal of beating @order. */
static struct order_goal next_goal(const struct order_problem *problem, const uint32_t *order)
{
	uint64_t size = order_size(problem, order);

	return size ? order_goal_for(problem, size - problem->align) : (struct order_goal){ -1, -1 };
}

/* Set the search up to beat @order. False if the bounds show that nothing does. */
static bool aim_below(struct search *search, const uint32_t *order)
{
	struct order_goal goal = next_goal(search->problem, order);

	if (goal.slack < 0)
		return false;
	for (size_t i = 0; i < search->classes.count; i++)
		search->left[i] = search->classes.items[i].count;
	search->key = 0;
	search->deadline = goal.deadline;
	search->path[0] = (struct node){ search->problem->start, goal.slack, NO_CLASS };
	return may_fit(search, search->path);
}

static void adopt_if_smaller(const struct search *search, uint32_t *order)
{
	if (order_size(search->problem, search->candidate) < order_size(search->problem, order))
		memcpy(order, search->candidate, search->problem->count * sizeof(*order));
}

/* False when out of memory. */
static bool shrink(struct search *search, uint32_t *order)
{
	for (unsigned attempt = 0; aim_below(search, order); attempt++) {
		if (attempt < FILLER_RULES) {
			if (!order_greedily(&search->classes, search->problem->start, attempt, &search->arena,
					    search->candidate))
				return false;
		} else {
			if (!search->memo && !prepare_memo(search))
				return false;
			if (!descend(search))
				break;
			search->doubtful = false;
		}
		adopt_if_smaller(search, order);
	}
	return true;
}

struct dwarves_error *order_find_smallest(const struct order_problem *problem, uint32_t *order, bool *proven)
{
	order_reset(problem, order);
	*proven = movable_count(problem) < 2 || next_goal(problem, NULL).slack < 0;
	if (*proven)
		return NULL;

	struct search search = { .problem = problem };
	bool ok = prepare(&search) && shrink(&search, order);

	*proven = ok && !search.doubtful;
	arena_free(&search.arena);
	return ok ? NULL : error_no_memory();
}
