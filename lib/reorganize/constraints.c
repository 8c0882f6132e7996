#include "reorganize/constraints.h"

#include <string.h>

#include "reorganize/plan_notes.h"

struct task {
	const struct dwarves_reorganize_opts *opts;
	struct arena *arena;
	struct candidate plain; /* one shape for each member */
	struct rules rules;
	bool *is_left_out; /* for each constraint, then for the fences */
	bool *is_fence;	   /* for each member: a constraint makes it one */
	bool *moved;
	uint64_t *scratch;
};

/* A marker such as `char start[0]`, or the first member of a cacheline of its own. */
static bool is_fence(const struct member *member, uint64_t cacheline_size)
{
	return !member->weightless && (!member->info.bit_size || member->info.alignment >= cacheline_size);
}

const struct member *constraints_crossed_fence(const struct arrangement *arrangement, uint64_t cacheline_size)
{
	uint32_t latest = 0;

	/* Nothing crosses a member that keeps its place with only earlier ones before it. */
	for (uint32_t i = 0; i < arrangement->count; i++) {
		if (is_fence(&arrangement->members[i], cacheline_size) &&
		    (arrangement->order[i] != i || latest > i))
			return &arrangement->members[i];
		latest = max_u64(latest, arrangement->order[i]);
	}
	return NULL;
}

static void rule_stages(const struct task *task, struct member_rule *rules)
{
	const struct arrangement *arrangement = &task->plain.arrangement;
	const struct order_problem *problem = &task->plain.problem;
	bool has_fences = task->opts->keep_cachelines && !task->is_left_out[task->opts->constraint_count];
	uint32_t stage = 0;

	for (uint32_t i = 0; i < problem->count; i++) {
		bool is_alone =
			task->is_fence[i] || i >= problem->count - problem->fixed_tail ||
			(has_fences && is_fence(&arrangement->members[i], task->opts->cacheline_size));

		rules[i].stays |= is_alone;
		rules[i].stage = stage + is_alone;
		stage += 2 * is_alone;
		for (uint32_t j = i < arrangement->count ? candidate_run_length(arrangement, i) : 0; j > 1;
		     j--)
			rules[i + j - 1].is_tied = true;
	}
}

/* Bases and the vtable pointer keep their places anyway, so constraints on them are dropped. */
static bool rule_constraint(struct task *task, const struct dwarves_constraint *constraint,
			    struct member_rule *rules, struct group_rule *groups)
{
	const struct arrangement *arrangement = &task->plain.arrangement;
	const struct layout *layout = arrangement->original->layout;
	uint32_t *members = arena_alloc(task->arena, constraint->count * sizeof(*members)), count = 0;

	for (uint32_t i = 0; members && i < arrangement->count; i++) {
		const struct dwarves_member *member = &layout->members[layout->first_data + i].info;
		bool is_named = false;

		for (size_t j = 0; j < constraint->count; j++)
			is_named |= constraint->members[j] == member;
		if (!is_named)
			continue;
		rules[i].stays |= constraint->kind == DWARVES_PIN || constraint->kind == DWARVES_STAY;
		rules[i].is_tied |= constraint->kind == DWARVES_STAY && count && members[count - 1] == i - 1;
		rules[i].is_pinned |= constraint->kind == DWARVES_PIN;
		task->is_fence[i] |= constraint->kind == DWARVES_FENCE;
		rules[i].pinned_bit = member->bit_offset;
		members[count++] = i;
	}
	if (constraint->kind == DWARVES_TOGETHER || constraint->kind == DWARVES_SAME_CACHELINE)
		groups[task->rules.group_count++] =
			(struct group_rule){ members, count, constraint->kind == DWARVES_SAME_CACHELINE };
	return members;
}

static bool make_rules(struct task *task)
{
	const struct dwarves_reorganize_opts *opts = task->opts;
	struct member_rule *members = arena_zalloc(task->arena, task->plain.problem.count * sizeof(*members));
	struct group_rule *groups = arena_alloc(task->arena, opts->constraint_count * sizeof(*groups));

	task->is_fence = arena_zalloc(task->arena, task->plain.problem.count);
	if (!members || !groups || !task->is_fence)
		return false;
	task->rules = (struct rules){ &task->plain.problem, members, groups, 0,
				      UINT64_C(8) * opts->cacheline_size };
	for (size_t i = 0; i < opts->constraint_count; i++)
		if (!task->is_left_out[i] && !rule_constraint(task, &opts->constraints[i], members, groups))
			return false;
	rule_stages(task, members);
	return true;
}

static struct dwarves_error *search(struct task *task, enum rules_outcome *outcome)
{
	return make_rules(task) ? rules_search(&task->rules, task->plain.order, task->moved, outcome)
				: error_no_memory();
}

/* Leave out each constraint without which the rest fail all the same. What remains is the conflict. */
static struct dwarves_error *refuse(struct plan *plan, struct task *task, enum rules_outcome failure)
{
	size_t count = task->opts->constraint_count;

	for (size_t i = 0; i < count + task->opts->keep_cachelines; i++) {
		enum rules_outcome outcome = RULES_MET;

		task->is_left_out[i] = true;

		struct dwarves_error *error = search(task, &outcome);

		if (error)
			return error;
		task->is_left_out[i] = outcome == failure;
	}
	return caveats_refuse_conflict(plan, task->opts, task->is_left_out, failure == RULES_CONTRADICT)
		       ? NULL
		       : error_no_memory();
}

/* Whether the data members in @order keep the rules; NULL is their present order. */
static bool is_allowed(struct task *task, const uint32_t *order, const bool *moved)
{
	uint32_t data_count = task->plain.arrangement.count;

	for (uint32_t i = 0; i < task->plain.problem.count; i++) {
		task->plain.order[i] = order && i < data_count ? order[i] : i;
		task->moved[i] = order && i < data_count && moved[i];
	}
	return !rules_violation(&task->rules, task->plain.order, task->moved, task->scratch);
}

/* False without memory. */
static bool task_start(struct task *task, struct plan *plan, const struct dwarves_reorganize_opts *opts,
		       const struct candidate *candidate)
{
	*task = (struct task){ .opts = opts,
			       .arena = &plan->arena,
			       .plain.arrangement = candidate->arrangement };
	if (!candidate_state_problem(&task->plain, task->arena))
		return false;

	size_t count = task->plain.problem.count;

	task->scratch = arena_alloc(task->arena, 2 * count * sizeof(*task->scratch));
	task->is_left_out = arena_zalloc(task->arena, opts->constraint_count + 1);
	task->moved = arena_alloc(task->arena, count);
	return task->scratch && task->is_left_out && task->moved && make_rules(task);
}

/*
 * Which members move on the way to the order of @arrangement; NULL without memory. Those that remain are its
 * heaviest rising subsequence, in which one that must stay outweighs all that need not.
 */
static bool *find_moved(const struct task *task, const struct arrangement *arrangement)
{
	const uint32_t count = arrangement->count, *order = arrangement->order;
	uint64_t *weights = arena_zalloc(task->arena, (count + 1) * sizeof(*weights));
	uint32_t *before = arena_alloc(task->arena, (count + 1) * sizeof(*before));
	bool *moved = arena_alloc(task->arena, count + 1);

	if (!weights || !before || !moved)
		return NULL;
	for (uint32_t i = 0; i <= count; i++) {
		moved[i] = true;
		before[i] = count;
		for (uint32_t j = 0; j < i; j++) {
			if ((i == count || order[j] < order[i]) && weights[j] > weights[i]) {
				weights[i] = weights[j];
				before[i] = j;
			}
		}
		weights[i] += i < count && task->rules.members[order[i]].stays ? count : 1;
	}
	for (uint32_t i = before[count]; i < count; i = before[i])
		moved[order[i]] = false;
	return moved;
}

struct dwarves_error *constraints_check(struct plan *plan, const struct dwarves_reorganize_opts *opts,
					struct candidate *candidate)
{
	struct task task;

	if (!task_start(&task, plan, opts, candidate))
		return error_no_memory();
	candidate->moved = find_moved(&task, &candidate->arrangement);
	if (!candidate->moved)
		return error_no_memory();
	plan->info.has_conflict = !is_allowed(&task, candidate->arrangement.order, candidate->moved);
	if (plan->info.has_conflict)
		plan->info.refusal = "the order moves members that must stay";
	return NULL;
}

struct dwarves_error *constraints_impose(struct plan *plan, const struct dwarves_reorganize_opts *opts,
					 struct candidate *candidate, bool *is_forced)
{
	enum rules_outcome outcome = RULES_MET;
	struct task task;

	if (!task_start(&task, plan, opts, candidate))
		return error_no_memory();
	*is_forced = !is_allowed(&task, NULL, NULL);
	if (is_allowed(&task, candidate->arrangement.order, candidate->moved))
		return NULL;

	struct dwarves_error *error = search(&task, &outcome);

	if (error || outcome >= RULES_NOT_MET)
		return error ? error : refuse(plan, &task, outcome);

	uint64_t size = order_size(&task.plain.problem, task.plain.order) / 8;

	candidate->proven = outcome == RULES_SMALLEST || (candidate->proven && size <= candidate->size);
	candidate->size = size;
	candidate->arrangement.order = task.plain.order;
	candidate->moved = task.moved;
	return NULL;
}

struct dwarves_error *constraints_start(struct plan *plan, const struct dwarves_reorganize_opts *opts,
					const struct candidate *candidate, const struct rules **rules,
					uint32_t **order, bool **moved)
{
	struct task *task = arena_alloc(&plan->arena, sizeof(*task));
	enum rules_outcome outcome = RULES_MET;

	if (!task || !task_start(task, plan, opts, candidate))
		return error_no_memory();

	struct dwarves_error *error = is_allowed(task, NULL, NULL) ? NULL : search(task, &outcome);

	*rules = &task->rules;
	*order = task->plain.order;
	*moved = task->moved;
	return error || outcome < RULES_NOT_MET ? error : refuse(plan, task, outcome);
}
