/* Goals about members as a problem for the search, and its answer as a plan. */
#include "reorganize/locality.h"

#include "base/options.h"
#include "reorganize/constraints.h"
#include "reorganize/plan_notes.h"
#include "reorganize/reorganize.h"
#include "reorganize/search/locality.h"

#define LARGEST_ALIGNMENT (1 << 20)

static bool is_member_of(const struct dwarves_type *type, const struct dwarves_member *member)
{
	const struct layout *layout = layout_behind(type);
	size_t index = layout ? ((uintptr_t)member - (uintptr_t)layout->members) / sizeof(struct member) : 0;

	return layout && index < layout->count && &layout->members[index].info == member;
}

static bool has_fitting_count(const struct dwarves_goal *goal)
{
	switch (goal->kind) {
	case DWARVES_GOAL_NEAR:
	case DWARVES_GOAL_UNSPLIT:
		return goal->count > 0;
	case DWARVES_GOAL_APART:
	case DWARVES_GOAL_NO_CLOSER:
		return goal->count == 2;
	case DWARVES_GOAL_OWN_LINES:
		return goal->count == 0;
	}
	return false;
}

static bool is_alignment_or_zero(uint64_t value)
{
	return !value || (is_power_of_two(value) && value <= LARGEST_ALIGNMENT);
}

struct dwarves_error *locality_check(const struct dwarves_type *type,
				     const struct dwarves_locality_opts *opts)
{
	struct dwarves_reorganize_opts common;

	options_read(&common, opts->reorganize);
	if (!is_alignment_or_zero(opts->object_alignment) ||
	    !is_alignment_or_zero(opts->allocator_alignment) || !is_alignment_or_zero(common.cacheline_size))
		return error_with_code(DWARVES_ERROR_BAD_ARGUMENT,
				       "alignments and cachelines must be powers of two, up to %d",
				       LARGEST_ALIGNMENT);
	for (size_t i = 0; i < opts->goal_count; i++) {
		const struct dwarves_goal *goal = &opts->goals[i];

		if (!has_fitting_count(goal))
			return error_with_code(DWARVES_ERROR_BAD_ARGUMENT,
					       "goal %zu has %zu spans, which does not suit its kind", i,
					       goal->count);
		for (size_t j = 0; j < goal->count; j++)
			if (!is_member_of(type, goal->spans[j].member))
				return error_with_code(DWARVES_ERROR_BAD_ARGUMENT,
						       "goal %zu names a member of another type", i);
	}
	return NULL;
}

/* A flexible array has no size, but its first element is used. */
static struct locality_span state_span(const struct layout *layout, const struct dwarves_span *span,
				       uint32_t goal)
{
	const struct member *member = (const struct member *)span->member;
	uint32_t index = member - layout->members;
	uint64_t whole = member->info.bit_size ?: 8;
	uint64_t offset = 8 * min_u64(span->offset, (whole - 1) / 8);
	uint64_t bits = min_u64(8 * max_u64(min_u64(span->size, whole), 1), whole - offset);
	bool is_fixed = index < layout->first_data || index >= layout->placed_end;

	return (struct locality_span){ .shape = is_fixed ? LOCALITY_FIXED : index - layout->first_data,
				       .goal = goal,
				       .offset = offset + (is_fixed ? member->info.bit_offset : 0),
				       .bits = bits };
}

static bool state_goals(struct plan *plan, const struct dwarves_locality_opts *opts,
			struct locality_problem *problem)
{
	struct locality_goal *goals = arena_alloc(&plan->arena, (opts->goal_count + 1) * sizeof(*goals));

	for (uint32_t i = 0; goals && i < opts->goal_count; i++) {
		const struct dwarves_goal *goal = &opts->goals[i];
		struct locality_span *spans = arena_alloc(&plan->arena, (goal->count + 1) * sizeof(*spans));

		if (!spans)
			return false;
		for (size_t j = 0; j < goal->count; j++)
			spans[j] = state_span(plan->info.original->layout, &goal->spans[j], i);
		goals[i] = (struct locality_goal){
			.kind = goal->kind, .weight = goal->weight, .spans = spans, .count = goal->count
		};
		problem->may_grow |= goal->kind == DWARVES_GOAL_APART || goal->kind == DWARVES_GOAL_OWN_LINES;
	}
	problem->may_grow &= !(opts->flags & DWARVES_LOCALITY_NO_GROWTH);
	problem->goals = goals;
	problem->goal_count = opts->goal_count;
	return goals;
}

/* The languages allow no alignment on a bit-field, and compilers ignore one on an anonymous member. */
static bool can_be_aligned(const struct member *member, uint64_t line_size)
{
	return member->info.name && member->info.bit_size && !member->weightless &&
	       !member_has(member, DWARVES_MEMBER_BITFIELD) && member->info.alignment < line_size;
}

static struct dwarves_error *take_layout(struct plan *plan, const struct dwarves_reorganize_opts *opts,
					 struct candidate *candidate, const struct locality_layout *layout)
{
	struct arrangement *arrangement = &candidate->arrangement;
	const struct layout *old = plan->info.original->layout;

	arrangement->order = layout->order;
	for (uint32_t i = 0; i < arrangement->count; i++) {
		uint32_t index = layout->order[i];

		if (!layout->aligned[index])
			continue;
		arrangement_align(arrangement, index, opts->cacheline_size);
		if (!vector_push(&plan->aligned, &old->members[old->first_data + index].info))
			return error_no_memory();
	}
	if (plan->aligned.count ||
	    (layout->is_struct_aligned && plan->info.original->alignment < opts->cacheline_size))
		plan->line_alignment = opts->cacheline_size;
	if (!plan->aligned.count)
		arrangement->alignment = plan->line_alignment;

	struct dwarves_error *error = plan_take_arrangement(plan, opts, candidate);

	if (error || !plan_changes(plan))
		return error;
	plan->crossed_fence =
		constraints_crossed_fence(&(struct arrangement){ .members = old->members + old->first_data,
								 .order = layout->order,
								 .count = arrangement->count },
					  opts->cacheline_size);
	return caveats_add_edit_notes(plan, opts->keep_cachelines_hint) ? NULL : error_no_memory();
}

static struct dwarves_error *fill_plan(struct plan *plan, const struct dwarves_locality_opts *opts,
				       const bool *is_alignable)
{
	const struct dwarves_type *type = plan->info.original;
	struct dwarves_reorganize_opts common;
	struct candidate candidate = { 0 };
	struct locality_layout layout = { 0 };
	struct locality_problem problem = { .allocator_align = 8 * opts->allocator_alignment };

	options_read(&common, opts->reorganize);
	common.cacheline_size = common.cacheline_size ?: 64;
	if (!arrangement_start(&candidate.arrangement, type, &plan->arena))
		return error_no_memory();

	struct dwarves_error *error =
		constraints_start(plan, &common, &candidate, &problem.rules, &layout.order, &layout.moved);

	if (error || plan->info.refusal)
		return error;

	size_t count = problem.rules->problem->count;
	bool *alignable = arena_zalloc(&plan->arena, count + 1);
	struct dwarves_goal_outcome *outcomes =
		arena_alloc(&plan->arena, (opts->goal_count + 1) * sizeof(*outcomes));

	layout.aligned = arena_zalloc(&plan->arena, count + 1);
	if (!alignable || !outcomes || !layout.aligned || !state_goals(plan, opts, &problem))
		return error_no_memory();
	for (uint32_t i = 0; i < candidate.arrangement.count; i++)
		alignable[i] = (!is_alignable || is_alignable[i]) &&
			       can_be_aligned(&candidate.arrangement.members[i], common.cacheline_size);
	problem.is_alignable = alignable;
	problem.object_align = 8 * (opts->object_alignment ?: type->alignment);
	error = locality_search(&problem, &layout, outcomes, &plan->goal_cost)
			?: take_layout(plan, &common, &candidate, &layout);
	plan->outcomes = outcomes;
	plan->outcome_count = plan->info.refusal ? 0 : opts->goal_count;
	return error;
}

struct dwarves_error *reorganize_for_cache(const struct dwarves_type *type,
					   const struct dwarves_locality_opts *given,
					   const bool *is_alignable, struct dwarves_plan **out)
{
	struct dwarves_locality_opts opts;

	options_read(&opts, given);

	struct dwarves_error *error = locality_check(type, &opts);
	struct plan *plan = error ? NULL : plan_new(type);

	if (!plan)
		return error ?: error_no_memory();
	if (!caveats_refuse(plan))
		error = error_no_memory();
	else if (!plan->info.refusal)
		error = fill_plan(plan, &opts, is_alignable);
	if (error)
		plan_free(&plan->info);
	else
		*out = &plan->info;
	return error;
}
