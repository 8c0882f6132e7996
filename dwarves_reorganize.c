/* The reorganizer's entry: a struct in, a plan out. Offsets are never patched, only placed anew. */
#include "base/options.h"
#include "layout/caveats.h"
#include "layout/demote.h"
#include "layout/order.h"
#include "layout/placer.h"

/* An arrangement, and the same as a problem for the search. */
struct candidate {
	struct arrangement arrangement;
	struct order_problem problem;
	uint32_t *order; /* of the problem's shapes: the data members, then the virtual bases */
	uint64_t size;
	bool proven;
};

/* What stands for the bytes after a struct stays at its end, with any markers that follow it. */
static uint32_t count_fixed_tail(const struct arrangement *arrangement)
{
	uint32_t tail = 0;

	for (uint32_t i = arrangement->count; i--;) {
		const struct member *member = &arrangement->members[i];

		if (member_is_open_ended(member))
			tail = arrangement->count - i;
		if (member->info.bit_size)
			break;
	}
	return tail;
}

static bool state_problem(struct candidate *candidate, struct arena *arena)
{
	const struct arrangement *arrangement = &candidate->arrangement;
	const struct dwarves_type *type = arrangement->original;
	const struct layout *layout = type->layout;
	uint32_t count = layout->placed_end - layout->first_data;
	struct shape *shapes = arena_alloc(arena, count * sizeof(*shapes));
	uint64_t alignment = max_u64(max_u64(type->key.alignment, layout->assumed_alignment), 1);
	struct placer placer = { .holder = type };

	for (uint32_t i = 0; i < layout->first_data; i++)
		placer_put(&placer, &layout->members[i], layout->members[i].info.bit_offset);
	for (uint32_t i = 0; shapes && i < count; i++) {
		const struct member *member = i < arrangement->count
						      ? &arrangement->members[i]
						      : &layout->members[layout->first_data + i];

		shapes[i] = placer_shape(&placer, member);
		alignment = max_u64(alignment, member->info.alignment);
	}
	candidate->problem = (struct order_problem){
		.shapes = shapes,
		.count = count,
		.fixed_tail = count - arrangement->count + count_fixed_tail(arrangement),
		.start = placer.next_bit,
		.align = 8 * max_u64(alignment, placer.alignment),
	};
	candidate->order = arena_alloc(arena, count * sizeof(*candidate->order));
	return placer_finish(&placer) && shapes && candidate->order;
}

static struct dwarves_error *search(struct candidate *candidate, struct arena *arena)
{
	if (!state_problem(candidate, arena))
		return error_no_memory();

	struct dwarves_error *error =
		order_find_smallest(&candidate->problem, candidate->order, &candidate->proven);

	if (!error)
		candidate->size = order_size(&candidate->problem, candidate->order) / 8;
	candidate->arrangement.order = candidate->order;
	return error;
}

/* Bit-fields get narrower types only as far as that saves bytes. */
static struct dwarves_error *find_smallest(struct plan *plan, struct candidate *best)
{
	const struct dwarves_type *type = plan->info.original;

	if (!arrangement_start(&best->arrangement, type, &plan->arena))
		return error_no_memory();

	struct dwarves_error *error = search(best, &plan->arena);
	bool possible = type->layout->summary.bitfield_bits;

	for (uint32_t alignment = min_u64(type->alignment / 2, 4); alignment && possible && !error;
	     alignment /= 2) {
		struct candidate narrower;

		if (!arrangement_start(&narrower.arrangement, type, &plan->arena) ||
		    !demote_bitfields(&narrower.arrangement, alignment, &plan->arena, &possible))
			return error_no_memory();
		if (possible && !(error = search(&narrower, &plan->arena)) && narrower.size < best->size) {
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

/* Every member of any order counts as moved, unless we take the time to find out which need to. */
static struct dwarves_error *find_moves(struct candidate *best, bool any_order, bool *moved)
{
	memset(moved, any_order, best->problem.count);
	return any_order ? NULL : order_minimize_moves(&best->problem, best->order, moved);
}

static struct dwarves_error *advise(struct plan *plan, bool any_order)
{
	const struct dwarves_type *type = plan->info.original;
	struct candidate best;
	struct dwarves_error *error = find_smallest(plan, &best);

	if (error)
		return error;
	plan->info.proven = best.proven;
	if (best.size >= type->key.size || !best.arrangement.count)
		return NULL;

	bool *moved = arena_alloc(&plan->arena, best.problem.count);

	if (!moved)
		return error_no_memory();
	error = find_moves(&best, any_order, moved);
	if (error)
		return error;

	const struct dwarves_type *result = arrangement_build(&best.arrangement, &plan->arena);

	if (!result)
		return error_no_memory();
	/* The search does not know that two empty classes of one type must not share an address. */
	plan->info.proven &= result->key.size <= best.size;
	if (result->key.size >= type->key.size)
		return NULL;
	plan->info.result = result;
	return list_steps(plan, &best.arrangement, moved) ? NULL : error_no_memory();
}

/* Whatever keeps us from advising, nothing is smaller than a type without an unused byte. */
static bool is_plainly_smallest(const struct dwarves_type *type)
{
	const struct dwarves_summary *summary = type->layout ? &type->layout->summary : NULL;

	return summary &&
	       (type->key.kind == DWARVES_UNION ||
		(type->layout->verdict != VERDICT_INCOMPLETE && type->layout->verdict != VERDICT_OVERLAP &&
		 summary->member_bytes + divide_up(summary->bitfield_bits, 8) == type->key.size));
}

static struct dwarves_error *fill_plan(struct plan *plan, bool any_order)
{
	if (!caveats_refuse(plan))
		return error_no_memory();
	if (plan->info.refusal) {
		plan->info.proven = is_plainly_smallest(plan->info.original);
		return NULL;
	}
	return advise(plan, any_order) ?: caveats_add_notes(plan) ? NULL : error_no_memory();
}

struct dwarves_error *dwarves_reorganize(const struct dwarves_type *type,
					 const struct dwarves_reorganize_opts *opts,
					 struct dwarves_plan **out)
{
	struct plan *plan = calloc(1, sizeof(*plan));
	struct dwarves_reorganize_opts options;

	if (!plan)
		return error_no_memory();
	options_read(&options, opts);
	plan->named_by = type;
	plan->info.original = plan->info.result = type_strip(type);

	struct dwarves_error *error = fill_plan(plan, options.any_order);

	if (error)
		dwarves_plan_free(&plan->info);
	else
		*out = &plan->info;
	return error;
}

const struct dwarves_step *dwarves_plan_step(const struct dwarves_plan *info, size_t index)
{
	const struct plan *plan = (const struct plan *)info;

	return index < plan->steps.count ? &plan->steps.items[index] : NULL;
}

const char *dwarves_plan_note(const struct dwarves_plan *info, size_t index)
{
	const struct plan *plan = (const struct plan *)info;

	return index < plan->notes.count ? plan->notes.items[index] : NULL;
}

void dwarves_plan_free(struct dwarves_plan *info)
{
	struct plan *plan = (struct plan *)info;

	if (!plan)
		return;
	vector_free(&plan->steps);
	vector_free(&plan->notes);
	arena_free(&plan->arena);
	free(plan);
}
