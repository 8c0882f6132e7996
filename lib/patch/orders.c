/* Choosing the order of each subject, after those that it holds, and making the edits for it. */
#include <inttypes.h>

#include "base/bisect.h"
#include "patch/patch.h"
#include "patch/text/moves.h"
#include "reorganize/holder_sizes.h"
#include "reorganize/plan_notes.h"

/* Each takes a search or two of its own. Groups after these are kept only if all can be. */
#define MOST_GROUPS_TRIED 8

struct planner {
	struct dwarves_patch *patch;
	struct subject *subject;
	const struct dwarves_type *type;       /* with the changes to what it holds */
	const struct dwarves_member **members; /* its data members */
	VECTOR(struct dwarves_constraint)
	constraints; /* the caller's, and then as many more as are being tried */
};

static void add_demands(struct planner *planner, const struct demand *demands, size_t count)
{
	for (size_t i = 0; i < count; i++)
		pool_push(&planner->patch->pool, &planner->constraints,
			  (struct dwarves_constraint){ .kind = demands[i].kind,
						       .members = planner->members + demands[i].first,
						       .count = demands[i].count });
}

static bool planner_start(struct planner *planner)
{
	struct pool *pool = &planner->patch->pool;
	const struct subject *subject = planner->subject;
	const struct member *old = subject->type->layout->members, *new = planner->type->layout->members;

	planner->members = pool_array(pool, const struct dwarves_member *, subject_member_count(subject));
	for (uint32_t i = 0; planner->members && i < subject_member_count(subject); i++)
		planner->members[i] = &new[subject->type->layout->first_data + i].info;
	for (size_t i = 0; i < subject->opts.constraint_count; i++) {
		struct dwarves_constraint constraint = subject->opts.constraints[i];
		const struct dwarves_member **members =
			pool_array(pool, const struct dwarves_member *, constraint.count);

		for (size_t j = 0; members && j < constraint.count; j++)
			members[j] = &new[(const struct member *)constraint.members[j] - old].info;
		constraint.members = members;
		pool_push(pool, &planner->constraints, constraint);
	}
	return !pool->has_failed;
}

/* The plan under the first @count constraints; NULL if it changes nothing. Otherwise the caller frees it. */
static struct dwarves_plan *try_plan(const struct planner *planner, size_t count)
{
	struct dwarves_reorganize_opts opts = planner->subject->opts;
	struct dwarves_plan *plan = NULL;

	opts.keep_types = true;
	opts.constraints = planner->constraints.items;
	opts.constraint_count = count;
	if (planner->patch->pool.has_failed)
		return NULL;

	struct dwarves_error *error =
		subject_reorganize(planner->patch, planner->subject, planner->type, &opts, &plan);

	if (error)
		pool_absorb(&planner->patch->pool, error);
	if (plan && plan_changes((struct plan *)plan))
		return plan;
	plan_free(plan);
	return NULL;
}

/* What the search keeps low: the size, or else the cost of the goals. */
static uint64_t cost_of(const struct planner *planner, const struct dwarves_plan *plan)
{
	return planner->subject->has_goals ? ((const struct plan *)plan)->goal_cost : plan->result->key.size;
}

/* By how much the costs of two plans may differ that are as good as each other. */
static uint64_t cost_slack(const struct planner *planner)
{
	return planner->subject->has_goals ? GOAL_COST_SLACK : 0;
}

/* The cost under the first @count constraints; UINT64_MAX if nothing changes. */
static uint64_t try_cost(const struct planner *planner, size_t count)
{
	struct dwarves_plan *plan = try_plan(planner, count);
	uint64_t cost = plan ? cost_of(planner, plan) : UINT64_MAX;

	plan_free(plan);
	return cost;
}

/* The use from which on no order costs less than @cost. The constraints before @first, its own text's, allow
 * one. */
static struct use find_culprit(const struct planner *planner, size_t first, uint64_t cost)
{
	size_t low = BISECT(i, 1, planner->subject->demands.count, try_cost(planner, first + i) < cost);

	return planner->subject->demands.items[low - 1].use;
}

/* Replace *@best by a plan that also keeps @wishes, if that is as good. */
static bool grant(struct planner *planner, struct dwarves_plan **best, const struct demand *wishes,
		  size_t count)
{
	size_t before = planner->constraints.count;

	add_demands(planner, wishes, count);

	struct dwarves_plan *plan = count ? try_plan(planner, planner->constraints.count) : NULL;
	bool is_free = plan && plan->result->key.size <= (*best)->result->key.size &&
		       cost_of(planner, plan) <= cost_of(planner, *best) + cost_slack(planner);

	plan_free(is_free ? *best : plan);
	if (is_free)
		*best = plan;
	else
		planner->constraints.count = before;
	return is_free;
}

/* No member crosses the head of a group, if that costs nothing. Failing that, the head stays with its
 * comment. */
static void grant_wishes(struct planner *planner, struct dwarves_plan **best)
{
	const struct subject *subject = planner->subject;

	grant(planner, best, subject->destructors.items, subject->destructors.count);
	if (grant(planner, best, subject->group_heads.items, subject->group_heads.count))
		return;
	for (size_t i = 0; i < min_u64(subject->group_heads.count, MOST_GROUPS_TRIED); i++) {
		struct demand wish = subject->group_heads.items[i];

		if (subject->group_heads.count > 1 && grant(planner, best, &wish, 1))
			continue;
		wish.kind = DWARVES_STAY;
		grant(planner, best, &wish, 1);
	}
}

static uint64_t least_size(struct planner *planner)
{
	struct dwarves_reorganize_opts opts = planner->subject->opts;
	struct dwarves_plan *plan;

	opts.any_order = true;
	opts.constraints = planner->constraints.items;

	struct dwarves_error *error =
		subject_reorganize(planner->patch, planner->subject, planner->type, &opts, &plan);
	uint64_t size = (error ? planner->type : plan->result)->key.size;

	if (error)
		pool_absorb(&planner->patch->pool, error);
	else
		plan_free(plan);
	return size;
}

static void explain_no_plan(struct planner *planner, size_t before_uses)
{
	struct subject *subject = planner->subject;

	if (subject->demands.count && try_cost(planner, before_uses) != UINT64_MAX)
		subject_decline(planner->patch, subject, find_culprit(planner, before_uses, UINT64_MAX));
	else if (try_cost(planner, subject->opts.constraint_count) != UINT64_MAX)
		subject_close(
			subject, DWARVES_PATCH_DECLINED,
			pool_format(&planner->patch->pool,
				    "%s without moving members that are in conditionals, macros or lists, or "
				    "that others depend on",
				    subject->order ? "that order cannot be reached" : "no saving was found"));
	else if (subject->has_goals && subject->against_growth.text)
		subject_decline(planner->patch, subject, subject->against_growth);
	else if (subject->has_goals && subject->demands.count)
		subject_decline(planner->patch, subject, subject->demands.items[0].use);
	else if (subject->has_goals)
		subject_close(subject, DWARVES_PATCH_DECLINED,
			      "the members to align are in conditionals, macros or lists");
	else if (subject->order)
		subject_close(subject, DWARVES_PATCH_DECLINED,
			      "that order moves an array from its end, or parts bit-fields that must stay "
			      "together");
	else
		subject_close(subject, DWARVES_PATCH_DECLINED, "the saving needs narrower bit-fields");
}

static uint32_t count_bitfield_runs(const struct dwarves_type *type)
{
	const struct member *members = type->layout->members;
	uint32_t runs = 0;

	for (uint32_t i = 0; i < type->layout->count; i++)
		runs += member_has(&members[i], DWARVES_MEMBER_BITFIELD) &&
			!(i && member_has(&members[i - 1], DWARVES_MEMBER_BITFIELD));
	return runs;
}

static void write_message(struct planner *planner, const struct dwarves_plan *plan, struct use costly)
{
	struct dwarves_patch_outcome *outcome = &planner->subject->outcome;
	const struct plan *whole = (const struct plan *)plan;
	const struct dwarves_member *first = planner->members[0];
	struct out message = { 0 };

	for (size_t i = 0; i < whole->notes.count; i++)
		if (whole->notes.items[i] != construction_order_note)
			out_format(&message, "%s%s", message.length ? " " : "", whole->notes.items[i]);
	if (count_bitfield_runs(plan->result) < count_bitfield_runs(plan->original))
		out_format(&message,
			   "%sBit-fields that were apart are now neighbours, which different threads must "
			   "not write at once.",
			   message.length ? " " : "");
	/* C programs derive one struct from another by putting that first. */
	if (whole->order[0] && first->name && layout_behind(first->type))
		out_format(&message, "%s'%s' is no longer first; no cast to it was found.",
			   message.length ? " " : "", first->name);
	outcome->use_file = costly.file ? patch_short_path(planner->patch, costly.file) : NULL;
	outcome->use_line = costly.line;
	if (costly.file)
		out_format(&message, "%sMore would be %s but for %s:%u: %s.", message.length ? " " : "",
			   planner->subject->has_goals ? "gained" : "saved", outcome->use_file, costly.line,
			   costly.text);
	goals_warn_of_allocation(planner->patch, planner->subject, whole, &message);
	outcome->message = pool_keep(&planner->patch->pool, &message);
}

static struct dwarves_plan *choose_plan(struct planner *planner)
{
	struct subject *subject = planner->subject;
	struct use costly = { 0 };

	add_demands(planner, subject->text_demands.items, subject->text_demands.count);

	size_t before_uses = planner->constraints.count;

	add_demands(planner, subject->demands.items, subject->demands.count);

	struct dwarves_plan *plan = try_plan(planner, planner->constraints.count);

	if (!plan) {
		explain_no_plan(planner, before_uses);
		return NULL;
	}

	uint64_t cost = cost_of(planner, plan) - min_u64(cost_slack(planner), cost_of(planner, plan));
	bool may_be_hindered = subject->has_goals || cost > subject->outcome.least_size;

	if (may_be_hindered && subject->demands.count && try_cost(planner, before_uses) < cost)
		costly = find_culprit(planner, before_uses, cost);
	else if (subject->has_goals && subject->outcome.least_size > plan->result->key.size)
		costly = subject->against_growth;
	if (!subject->order)
		grant_wishes(planner, &plan);
	write_message(planner, plan, costly);
	if (!pool_push(&planner->patch->pool, &planner->patch->plans, plan)) {
		plan_free(plan);
		return NULL;
	}
	return plan;
}

/* For each data member, its index in the result of @plan. */
static const uint32_t *places_in(struct pool *pool, const struct plan *plan, uint32_t count)
{
	uint32_t *places = pool_array(pool, uint32_t, count);

	for (uint32_t i = 0; places && i < count; i++)
		places[plan->order[i]] = i;
	return places;
}

static void make_edits(struct dwarves_patch *patch, struct subject *subject)
{
	const uint32_t *places =
		places_in(&patch->pool, (const struct plan *)subject->plan, subject_member_count(subject));

	subject->rank = patch->edited.count;
	subject->outcome.state = DWARVES_PATCH_EDITED;
	subject->outcome.new_size = subject->plan->result->key.size;
	pool_push(&patch->pool, &patch->edited, subject);
	moves_to_edits(&subject->body, subject->plan, subject->source, subject->rank);
	goals_edit_alignments(patch, subject);
	for (size_t i = 0;
	     places && ((const struct plan *)subject->plan)->steps.count && i < subject->lists.count; i++)
		patch->rewritten_lists += list_to_edits(&patch->pool, &subject->lists.items[i],
							subject_members(subject), places, subject->rank);
	for (size_t i = 0; i < subject->twins.count; i++)
		pool_require(&patch->pool,
			     plan_adopt(patch->changes, subject->twins.items[i], subject->plan->result));
}

/* What a subject holds is deeper in the order, so this is asked only once that is settled. */
static const struct dwarves_type *with_changed_parts(struct dwarves_patch *patch,
						     const struct subject *subject)
{
	const struct dwarves_type *type = plan_follow_members(patch->changes, subject->type);

	return pool_require(&patch->pool, type) ? type : NULL;
}

static void plan_subject_anew(struct dwarves_patch *patch, struct subject *subject)
{
	struct planner planner = { .patch = patch,
				   .subject = subject,
				   .type = with_changed_parts(patch, subject) };

	if (!planner.type || !planner_start(&planner))
		return;
	subject->outcome.new_size = planner.type->key.size;
	if (planner.type != subject->type || (subject->plan && subject->plan->original != planner.type))
		subject->outcome.least_size = least_size(&planner);
	subject->gains_nothing = !subject->order && !subject->has_goals &&
				 subject->outcome.least_size >= planner.type->key.size &&
				 !(subject->is_wanted && subject->opts.constraint_count);
	if (!subject->is_open || subject->gains_nothing)
		return;
	if (!subject->plan || subject->plan->original != planner.type)
		subject->plan = choose_plan(&planner);
	if (subject->plan && subject->plan->result->key.size > subject->type->key.size &&
	    subject->against_growth.text)
		subject_decline(patch, subject, subject->against_growth);
	if (subject->plan && subject->is_open)
		make_edits(patch, subject);
}

void orders_make(struct dwarves_patch *patch)
{
	patch->changes = calloc(1, sizeof(*patch->changes));
	if (!pool_require(&patch->pool, patch->changes))
		return;
	if (!pool_push(&patch->pool, &patch->plans, &patch->changes->info)) {
		free(patch->changes);
		return;
	}
	patch->edited.count = patch->rewritten_lists = 0;
	for (size_t i = 0; i < patch->sources.files.count; i++)
		patch->sources.files.items[i]->edits.count = 0;
	for (size_t i = 0; i < patch->inner_first.count && !patch->pool.has_failed; i++)
		plan_subject_anew(patch, patch->inner_first.items[i]);
}
