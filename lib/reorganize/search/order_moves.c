/*
 * The smallest edit: which method runs when.
 *
 * The search of order_edits.c is tried with the fewest moves that the forecast allows, then with one more,
 * and so on. As long as it has room for every draft, the first order that it finds is the best. Small
 * structs always get that room. Once it has to leave drafts out, higher limits would only do so again, so
 * a beam search with a generous limit follows, and a more cautious one if that misses the size. The
 * linear sweep stands in where they cannot run or both fail.
 *
 * Beam and sweep may end badly, with members in hand that do not pack. Such an order is mended: we take ever
 * more of its last members until some order of those reaches the size, and then edit just that part, as
 * a small problem of its own. The order that we were given is the last resort.
 */
#include <string.h>

#include "base/bisect.h"
#include "reorganize/search/order_edits.h"
#include "reorganize/search/order_sweep.h"

enum {
	ALWAYS_EXACT_MEMBERS = 12,
	/* A step is one class tried after one draft. These are for one run of the search. */
	USUAL_STEPS = 40000,
	MOST_STEPS = 1500000,
	GOOD_WIDTH = 32, /* worth more than the usual steps */
	LEAST_WIDTH = 4,
	SLACK_FOR_THE_END = 64,
	MOST_REEDITED = 200, /* members of a mended end that are worth a search of their own */
};

struct editor {
	struct edit_problem task;
	struct arena arena;
	uint64_t size;
	struct edit_limits limits; /* with a width of 0 if the search cannot run at all */
	uint32_t *order, *trial;   /* the best so far, and the next candidate */
	bool *moved, *trial_moved;
	size_t moves;
	struct edit_outcome outcome; /* of the last search */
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
		size_t low = BISECT(length, 0, longest, ends[length] < order[i]);

		ends[low] = order[i];
		before[order[i]] = low ? ends[low - 1] : 0;
		longest += low == longest;
		moved[order[i]] = true;
	}
	for (size_t i = 0, member = ends[longest - 1]; i < longest; i++, member = before[member])
		moved[member] = false;
	return count - longest;
}

static void adopt_trial(struct editor *editor, size_t moves)
{
	size_t count = movable_count(editor->task.problem);

	editor->moves = moves;
	memcpy(editor->order, editor->trial, count * sizeof(*editor->order));
	memcpy(editor->moved, editor->trial_moved, count * sizeof(*editor->moved));
}

/* Adopt the trial if it moves fewer members than the best so far. False when out of memory. */
static bool consider_trial(struct editor *editor)
{
	size_t count = movable_count(editor->task.problem);
	size_t moves = mark_moved(editor->trial, count, &editor->arena, editor->trial_moved);

	if (moves < editor->moves)
		adopt_trial(editor, moves);
	return moves != SIZE_MAX;
}

/* Run the search once, and adopt what it finds. Like all that follow, false when out of memory. */
static bool search(struct editor *editor, size_t most_moves)
{
	size_t moves = 0;

	editor->limits.moves = most_moves;
	if (!order_search_edits(&editor->task, editor->limits, editor->trial, editor->trial_moved,
				&editor->outcome))
		return false;
	if (!editor->outcome.found)
		return true;
	for (size_t i = 0; i < movable_count(editor->task.problem); i++)
		moves += editor->trial_moved[i];
	adopt_trial(editor, moves);
	/* A beam search may take a member out and put it back where it was. */
	return consider_trial(editor);
}

static size_t affordable_width(const struct edit_problem *task)
{
	size_t count = movable_count(task->problem);
	uint64_t steps_per_width = (uint64_t)count * (task->classes.count + 2);

	if (count <= ALWAYS_EXACT_MEMBERS)
		return SIZE_MAX;
	if (MOST_STEPS / steps_per_width < LEAST_WIDTH)
		return 0;
	return max_u64(USUAL_STEPS / steps_per_width, min_u64(MOST_STEPS / steps_per_width, GOOD_WIDTH));
}

/* Start from editor->order, which has editor->size. */
static bool prepare(struct editor *editor)
{
	struct edit_problem *task = &editor->task;
	const struct order_problem *problem = task->problem;
	struct arena *arena = &editor->arena;

	task->goal = order_goal_for(problem, editor->size);
	editor->moves = SIZE_MAX;
	editor->trial = arena_copy(arena, editor->order, problem->count * sizeof(*editor->trial));
	editor->trial_moved = arena_alloc(arena, problem->count * sizeof(*editor->trial_moved));
	if (!editor->trial || !editor->trial_moved || !consider_trial(editor) ||
	    !order_classify(problem, arena, &task->classes))
		return false;
	editor->limits.width = affordable_width(task);
	return !editor->limits.width || forecast_init(&task->forecast, problem, task->goal.deadline, arena);
}

static bool search_ever_further(struct editor *editor)
{
	const struct edit_problem *task = &editor->task;

	if (!task->forecast.waste)
		return true;

	size_t edits = forecast_edits(&task->forecast, 0, task->problem->start, task->goal.slack);

	for (size_t moves = max_u64(1, divide_up(edits, 2)); moves <= editor->moves; moves++) {
		if (!search(editor, moves))
			return false;
		if (editor->outcome.found)
			break;
		if (!editor->outcome.exhaustive)
			return search(editor, editor->moves);
	}
	return true;
}

/* Give the last @count members of the trial an order that reaches the size, if one can be found. */
static bool mend_end(struct editor *editor, size_t count)
{
	const struct order_problem *whole = editor->task.problem;
	size_t first = whole->count - count;
	struct shape *shapes = arena_alloc(&editor->arena, count * sizeof(*shapes));
	struct order_problem end = { shapes, count, whole->fixed_tail, order_end(whole, editor->trial, first),
				     whole->align };
	struct editor part = { .task.problem = &end, .size = editor->size };
	bool proven;

	part.order = arena_alloc(&editor->arena, count * sizeof(*part.order));
	part.moved = arena_alloc(&editor->arena, count * sizeof(*part.moved));
	if (!shapes || !part.order || !part.moved)
		return false;
	for (size_t i = 0; i < count; i++)
		shapes[i] = whole->shapes[editor->trial[first + i]];

	struct dwarves_error *error = order_find_smallest(&end, part.order, &proven);

	if (error) {
		error_free(error);
		return false;
	}
	if (order_size(&end, part.order) > editor->size)
		return true;

	bool ok = count > MOST_REEDITED || (prepare(&part) && search_ever_further(&part));

	arena_free(&part.arena);
	for (size_t i = 0; i < count; i++)
		part.order[i] = editor->trial[first + part.order[i]];
	memcpy(&editor->trial[first], part.order, count * sizeof(*part.order));
	return ok;
}

static bool mend_and_consider_trial(struct editor *editor)
{
	const struct order_problem *problem = editor->task.problem;

	for (size_t count = 8; order_size(problem, editor->trial) > editor->size; count *= 2) {
		if (count >= 2 * movable_count(problem))
			return true;
		if (!mend_end(editor, min_u64(count + problem->fixed_tail, problem->count)))
			return false;
	}
	return consider_trial(editor);
}

static bool sweep(struct editor *editor)
{
	const struct edit_problem *task = &editor->task;
	uint64_t spare =
		task->goal.deadline - order_end(task->problem, editor->order, movable_count(task->problem));

	spare -= min_u64(spare, SLACK_FOR_THE_END);
	return order_sweep(task->problem, &task->classes, spare, &editor->arena, editor->trial) &&
	       mend_and_consider_trial(editor);
}

static bool minimize(struct editor *editor)
{
	if (!prepare(editor) || !search_ever_further(editor))
		return false;
	editor->limits.cautious = true;
	if (editor->outcome.sketched && !(mend_and_consider_trial(editor) && search(editor, editor->moves)))
		return false;
	if (editor->outcome.sketched && !mend_and_consider_trial(editor))
		return false;
	return editor->outcome.found || sweep(editor);
}

struct dwarves_error *order_minimize_moves(const struct order_problem *problem, uint32_t *order, bool *moved)
{
	struct editor editor = {
		.task.problem = problem, .size = order_size(problem, order), .order = order, .moved = moved
	};

	for (size_t i = 0; i < problem->count; i++)
		moved[i] = false;
	if (order_size(problem, NULL) <= editor.size) {
		order_reset(problem, order);
		return NULL;
	}

	bool ok = minimize(&editor);

	arena_free(&editor.arena);
	return ok ? NULL : error_no_memory();
}
