/*
 * The smallest edit: which method runs when.
 *
 * The search of order_edits.c is tried with the fewest moves that the forecast allows, then with one more,
 * and so on. As long as it has room for every draft, the first order that it finds is the best. Small
 * structs always get that room. Once it has to leave drafts out, higher limits would only do so again, so
 * we take what the linear sweep gives and let one wide-open beam search try to beat it.
 */
#include <string.h>

#include "layout/order_edits.h"
#include "layout/order_sweep.h"

enum {
	ALWAYS_EXACT_MEMBERS = 12,
	STEP_BUDGET = 100000,
	NARROWEST_BEAM = 16,
	MOST_STEPS = 4000000,
};

struct editor {
	struct edit_problem task;
	struct arena arena;
	uint32_t *order; /* the best so far */
	bool *moved;
	size_t moves;
};

/*
 * Mark the members outside a longest rising subsequence of @order, by patience sorting. Returns how many
 * they are, or SIZE_MAX when out of memory.
 */
static size_t mark_moved(const uint32_t *order, size_t count, struct arena *arena, bool *moved)
{
	uint32_t *ends = arena_alloc(arena, count * sizeof(*ends)); /* the least last member, by length */
	uint32_t *before = arena_alloc(arena, count * sizeof(*before));
	size_t longest = 0;

	if (!ends || !before)
		return SIZE_MAX;
	for (size_t i = 0; i < count; i++) {
		size_t low = 0, high = longest;

		while (low < high) {
			size_t middle = low + (high - low) / 2;

			if (ends[middle] < order[i])
				low = middle + 1;
			else
				high = middle;
		}
		ends[low] = order[i];
		before[order[i]] = low ? ends[low - 1] : 0;
		longest += low == longest;
		moved[order[i]] = true;
	}
	for (size_t i = 0, member = ends[longest - 1]; i < longest; i++, member = before[member])
		moved[member] = false;
	return count - longest;
}

/* Take @order if it moves fewer members than the best so far. False when out of memory. */
static bool consider(struct editor *editor, const uint32_t *order)
{
	size_t count = movable_count(editor->task.problem);
	bool *moved = arena_alloc(&editor->arena, count * sizeof(*moved));
	size_t moves = moved ? mark_moved(order, count, &editor->arena, moved) : SIZE_MAX;

	if (moves < editor->moves) {
		editor->moves = moves;
		memmove(editor->order, order, count * sizeof(*order));
		memcpy(editor->moved, moved, count * sizeof(*moved));
	}
	return moves != SIZE_MAX;
}

static bool try_sweep(struct editor *editor)
{
	const struct edit_problem *task = &editor->task;
	uint32_t *order = arena_copy(&editor->arena, editor->order, task->problem->count * sizeof(*order));

	return order && order_sweep(task->problem, &task->classes, &editor->arena, order) &&
	       consider(editor, order);
}

static bool try_search(struct editor *editor, struct edit_limits limits, struct edit_outcome *outcome)
{
	if (!order_search_edits(&editor->task, limits, editor->order, editor->moved, outcome))
		return false;
	if (!outcome->found)
		return true;
	editor->moves = 0;
	for (size_t i = 0; i < movable_count(editor->task.problem); i++)
		editor->moves += editor->moved[i];
	/* A beam search may take a member out and put it back where it was. */
	return consider(editor, editor->order);
}

/* How many drafts the search can afford at each member; 0 if it cannot run at all. */
static size_t affordable_width(const struct edit_problem *task)
{
	size_t count = movable_count(task->problem);
	uint64_t steps_per_width = (uint64_t)count * (task->classes.count + 2);

	if (count <= ALWAYS_EXACT_MEMBERS)
		return SIZE_MAX;
	if (steps_per_width > MOST_STEPS / NARROWEST_BEAM)
		return 0;
	return max_u64(STEP_BUDGET / steps_per_width, NARROWEST_BEAM);
}

static bool minimize(struct editor *editor)
{
	struct edit_problem *task = &editor->task;
	const struct order_problem *problem = task->problem;

	if (!order_classify(problem, &editor->arena, &task->classes) || !consider(editor, editor->order))
		return false;

	struct edit_limits limits = { .width = affordable_width(task) };
	struct edit_outcome outcome = { .exhaustive = true };

	if (limits.width && !forecast_init(&task->forecast, problem, task->goal.deadline, &editor->arena))
		return false;
	if (!task->forecast.waste)
		return try_sweep(editor);
	limits.moves =
		max_u64(1, (forecast_edits(&task->forecast, 0, problem->start, task->goal.slack) + 1) / 2);
	for (; outcome.exhaustive && limits.moves <= editor->moves; limits.moves++) {
		if (!try_search(editor, limits, &outcome))
			return false;
		if (outcome.found)
			return true;
	}
	if (!try_sweep(editor))
		return false;
	limits.moves = editor->moves;
	return try_search(editor, limits, &outcome);
}

struct dwarves_error *order_minimize_moves(const struct order_problem *problem, uint32_t *order, bool *moved)
{
	uint64_t size = order_size(problem, order);

	for (size_t i = 0; i < problem->count; i++)
		moved[i] = false;
	if (order_size(problem, NULL) <= size) {
		order_reset(problem, order);
		return NULL;
	}

	struct editor editor = {
		.task = { .problem = problem, .goal = order_goal_for(problem, size) },
		.order = order,
		.moved = moved,
		.moves = SIZE_MAX,
	};
	bool ok = minimize(&editor);

	arena_free(&editor.arena);
	return ok ? NULL : error_no_memory();
}
