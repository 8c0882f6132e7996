/* The reorganizer's policy: a struct in, a plan out. Offsets are never patched, only placed anew. */
#include "reorganize/reorganize.h"

#include "base/options.h"
#include "layout/doubts.h"
#include "reorganize/constraints.h"
#include "reorganize/demote.h"
#include "reorganize/plan_notes.h"

/* Bit-fields get narrower types only as far as that saves bytes. */
static struct dwarves_error *find_smallest(struct plan *plan, bool keep_types, struct candidate *best)
{
	const struct dwarves_type *type = plan->info.original;

	if (!arrangement_start(&best->arrangement, type, &plan->arena))
		return error_no_memory();

	struct dwarves_error *error = candidate_search(best, &plan->arena);
	bool possible = !keep_types && type->layout->summary.bitfield_bits;

	for (uint32_t alignment = min_u64(type->alignment / 2, 4); alignment && possible && !error;
	     alignment /= 2) {
		struct candidate narrower = { 0 };

		if (!arrangement_start(&narrower.arrangement, type, &plan->arena) ||
		    !demote_bitfields(&narrower.arrangement, alignment, &plan->arena, &possible))
			return error_no_memory();
		if (possible && !(error = candidate_search(&narrower, &plan->arena)) &&
		    narrower.size < best->size) {
			narrower.proven &= best->proven;
			*best = narrower;
		}
	}
	return error;
}

static const struct dwarves_member *data_member(const struct dwarves_type *type, uint32_t index)
{
	const struct layout *layout = type->layout;

	return layout->first_data + index < layout->data_end
		       ? &layout->members[layout->first_data + index].info
		       : NULL;
}

/* Each moved member goes right after its final predecessor, from the front, so that none moves twice. */
static bool list_steps(struct plan *plan, const struct arrangement *arrangement, const bool *moved)
{
	const struct dwarves_type *type = arrangement->original;
	uint32_t head = arrangement->count; /* of a ring of the members in their order so far */
	uint32_t *before = arena_alloc(&plan->arena, (head + 1) * sizeof(*before));
	uint32_t *after = arena_alloc(&plan->arena, (head + 1) * sizeof(*after));

	if (!before || !after)
		return false;
	plan->order = arrangement->order;
	for (uint32_t i = 0; i <= head; i++) {
		const struct dwarves_member *member = data_member(type, i);

		before[i] = i ? i - 1 : head;
		after[i] = i < head ? i + 1 : 0;
		if (member && member->type != arrangement->members[i].info.type &&
		    !vector_push(&plan->steps,
				 (struct dwarves_step){ .member = member,
							.new_type = arrangement->members[i].info.type }))
			return false;
	}
	for (uint32_t i = 0; i < head; i++) {
		uint32_t index = arrangement->order[i], target = i ? arrangement->order[i - 1] : head;
		struct dwarves_step step = { data_member(type, index), data_member(type, before[index]),
					     data_member(type, target) };

		if (!moved[index] || before[index] == target)
			continue;
		if (!vector_push(&plan->steps, step))
			return false;
		after[before[index]] = after[index];
		before[after[index]] = before[index];
		before[index] = target;
		after[index] = after[target];
		before[after[target]] = index;
		after[target] = index;
	}
	return true;
}

static struct dwarves_error *find_order(struct plan *plan, bool any_order, struct candidate *best)
{
	struct dwarves_error *error = NULL;

	for (uint32_t i = 0; i < best->arrangement.count; i++)
		best->keeps_runs |= best->arrangement.members[i].starts_unit;
	if (best->keeps_runs)
		error = candidate_search(best, &plan->arena);
	return error ?: candidate_find_moves(best, any_order, &plan->arena);
}

/* If a last array of one element stands in the way of a smaller order than @best, the plan says so. */
static struct dwarves_error *weigh_last_array(struct plan *plan, const struct candidate *best)
{
	const struct arrangement *arrangement = &best->arrangement;
	struct candidate freer = { .arrangement = *arrangement, .moves_last_array = true };

	if (!arrangement->count ||
	    !ends_in_one_element(arrangement->members[arrangement->count - 1].info.type))
		return NULL;

	struct dwarves_error *error = candidate_search(&freer, &plan->arena);

	plan->last_array_costs = !error && freer.size < best->size;
	return error;
}

static struct dwarves_error *advise(struct plan *plan, const struct dwarves_reorganize_opts *opts)
{
	const struct dwarves_type *type = plan->info.original;
	bool is_constrained = constraints_apply(opts), is_forced = false;
	struct candidate best = { 0 };
	struct dwarves_error *error = find_smallest(plan, opts->keep_types || is_constrained, &best);
	uint64_t smallest = best.size;

	plan->info.proven = best.proven;
	if (!error && !opts->any_order)
		error = weigh_last_array(plan, &best);
	if (error || !best.arrangement.count || (best.size >= type->key.size && !opts->constraint_count))
		return error;
	error = find_order(plan, opts->any_order && !is_constrained, &best);
	best.proven = plan->info.proven && best.size <= smallest;
	if (!error && is_constrained)
		error = constraints_impose(plan, opts, &best, &is_forced);
	if (error || plan->info.refusal)
		return error;

	const struct dwarves_type *result = arrangement_build(&best.arrangement, &plan->arena);

	if (!result)
		return error_no_memory();
	/* The searches do not see that two empty classes of one type must not share an address. */
	plan->info.proven = (best.proven && result->key.size <= best.size) ||
			    (plan->info.proven && result->key.size <= smallest);
	if (result->key.size >= type->key.size && !is_forced)
		return NULL;
	plan->info.result = result;
	plan->crossed_fence = constraints_crossed_fence(&best.arrangement, opts->cacheline_size);
	return list_steps(plan, &best.arrangement, best.moved) ? NULL : error_no_memory();
}

struct dwarves_error *plan_take_arrangement(struct plan *plan, const struct dwarves_reorganize_opts *opts,
					    struct candidate *given)
{
	struct dwarves_error *error = constraints_check(plan, opts, given);

	if (error || plan->info.refusal)
		return error;
	if (!list_steps(plan, &given->arrangement, given->moved))
		return error_no_memory();
	if (plan_changes(plan))
		plan->info.result = arrangement_build(&given->arrangement, &plan->arena);
	return plan->info.result ? NULL : error_no_memory();
}

static struct dwarves_error *take_order(struct plan *plan, const struct dwarves_reorganize_opts *opts,
					const uint32_t *order)
{
	struct candidate given = { 0 };

	if (!arrangement_start(&given.arrangement, plan->info.original, &plan->arena))
		return error_no_memory();
	memcpy(given.arrangement.order, order, given.arrangement.count * sizeof(*order));
	return plan_take_arrangement(plan, opts, &given);
}

/* A member is moved as a whole. If its type has no name, nobody could ask about that, so we do. */
static struct dwarves_error *note_unnamed_members(struct plan *plan, const char *hint)
{
	const struct dwarves_reorganize_opts size_only = { .size = sizeof(size_only), .any_order = true };
	const struct layout *layout = plan->info.original->layout;
	struct dwarves_error *error = NULL;

	for (uint32_t i = layout->first_data; i < layout->data_end && !error; i++) {
		const struct dwarves_type *type = type_unqualified(layout->members[i].info.type);
		struct dwarves_plan *inner = NULL;

		if (type->key.name || !type->layout || (error = reorganize(type, &size_only, &inner)))
			continue;
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): without an error there is a plan */
		if (inner->result != type &&
		    !caveats_note_inner(plan, &layout->members[i], inner->result->key.size, hint))
			error = error_no_memory();
		plan_free(inner);
	}
	return error;
}

/*
 * A type can be known to be smallest although we refuse to advise on it. A packed `struct { char a; int b; }`
 * gets no advice, but its 5 bytes are all in use, so no order could do better.
 */
static bool is_plainly_smallest(const struct dwarves_type *type)
{
	const struct dwarves_summary *summary = type->layout ? &type->layout->summary : NULL;

	return summary &&
	       (type->key.kind == DWARVES_UNION ||
		(type->layout->verdict != VERDICT_INCOMPLETE && type->layout->verdict != VERDICT_OVERLAP &&
		 summary->member_bytes + divide_up(summary->bitfield_bits, 8) == type->key.size));
}

/* @order is NULL to find the best one. */
static struct dwarves_error *fill_plan(struct plan *plan, const struct dwarves_reorganize_opts *opts,
				       const uint32_t *order)
{
	if (!caveats_refuse(plan))
		return error_no_memory();
	if (plan->info.refusal) {
		plan->info.proven = is_plainly_smallest(plan->info.original);
		return NULL;
	}

	if (order)
		return take_order(plan, opts, order);

	struct dwarves_error *error = advise(plan, opts);

	plan->info.proven &= !plan->info.refusal &&
			     !layout_guess_may_save(plan->info.original, plan->info.result->key.size);
	if (error || plan->info.refusal)
		return error;
	if (!caveats_add_notes(plan, opts->keep_cachelines_hint))
		return error_no_memory();
	return opts->any_order ? NULL : note_unnamed_members(plan, opts->unnamed_type_hint);
}

struct dwarves_error *reorganize_to_order(const struct dwarves_type *type,
					  const struct dwarves_reorganize_opts *opts, const uint32_t *order,
					  struct dwarves_plan **out)
{
	struct plan *plan = plan_new(type);
	struct dwarves_reorganize_opts options;

	if (!plan)
		return error_no_memory();
	options_read(&options, opts);
	options.cacheline_size = options.cacheline_size ?: 64;

	struct dwarves_error *error = fill_plan(plan, &options, order);

	if (error)
		plan_free(&plan->info);
	else
		*out = &plan->info;
	return error;
}

struct dwarves_error *reorganize(const struct dwarves_type *type, const struct dwarves_reorganize_opts *opts,
				 struct dwarves_plan **out)
{
	return reorganize_to_order(type, opts, NULL, out);
}
