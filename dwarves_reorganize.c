/* The reorganizer's entry: a struct in, a plan out. Offsets are never patched, only placed anew. */
#include "base/options.h"
#include "layout/caveats.h"
#include "layout/demote.h"
#include "layout/order.h"
#include "layout/placer.h"

/* An arrangement, and the same as a problem for the search. */
struct candidate {
	struct arrangement arrangement;
	bool keeps_runs;
	struct order_problem problem;
	/* Shape i stands for the members from firsts[i] to firsts[i + 1]: data members, then virtual bases.
	 */
	uint32_t *firsts;
	uint32_t *order; /* of the shapes */
	uint64_t size;
	bool proven;
};

/*
 * How many members from @first on must stay together. A bit-field of width 0 parts its neighbours into words
 * that different threads may write, so the run of bit-fields around it is not broken up.
 */
static uint32_t run_length(const struct arrangement *arrangement, uint32_t first)
{
	const struct member *members = arrangement->members;
	bool is_parted = false;
	uint32_t end = first;

	if (first && member_has(&members[first - 1], DWARVES_MEMBER_BITFIELD))
		return 1;
	for (; end < arrangement->count && member_has(&members[end], DWARVES_MEMBER_BITFIELD); end++)
		is_parted |= members[end].starts_unit;
	return is_parted ? end - first : 1;
}

/* One shape that the run fits in wherever it is put. */
static struct shape run_shape(const struct placer *placer, const struct member *members, uint32_t count)
{
	struct shape whole = { 0, 8, 0 };

	for (uint32_t i = 0; i < count; i++) {
		struct shape shape = placer_shape(placer, &members[i]);

		whole.bits = place_member(&shape, whole.bits) + shape.bits;
		whole.align = max_u64(whole.align, shape.align);
	}
	return whole;
}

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
	uint32_t total = layout->placed_end - layout->first_data, count = 0;
	struct shape *shapes = arena_alloc(arena, total * sizeof(*shapes));
	uint32_t *firsts = arena_zalloc(arena, (total + 1) * sizeof(*firsts));
	uint64_t alignment = max_u64(max_u64(type->key.alignment, layout->assumed_alignment), 1);
	struct placer placer = { .holder = type };

	candidate->order = arena_alloc(arena, total * sizeof(*candidate->order));
	if (!shapes || !firsts || !candidate->order)
		return false;
	for (uint32_t i = 0; i < layout->first_data; i++)
		placer_put(&placer, &layout->members[i], layout->members[i].info.bit_offset);
	for (uint32_t i = 0; i < total; i = firsts[++count]) {
		bool is_data = i < arrangement->count;
		const struct member *member =
			is_data ? &arrangement->members[i] : &layout->members[layout->first_data + i];
		uint32_t length = is_data && candidate->keeps_runs ? run_length(arrangement, i) : 1;

		shapes[count] =
			length > 1 ? run_shape(&placer, member, length) : placer_shape(&placer, member);
		alignment = max_u64(alignment, max_u64(member->info.alignment, shapes[count].align / 8));
		firsts[count + 1] = i + length;
	}
	candidate->firsts = firsts;
	candidate->problem = (struct order_problem){
		.shapes = shapes,
		.count = count,
		.fixed_tail = total - arrangement->count + count_fixed_tail(arrangement),
		.start = placer.next_bit,
		.align = 8 * max_u64(alignment, placer.alignment),
	};
	return placer_finish(&placer);
}

static struct dwarves_error *search(struct candidate *candidate, struct arena *arena)
{
	if (!state_problem(candidate, arena))
		return error_no_memory();

	struct dwarves_error *error =
		order_find_smallest(&candidate->problem, candidate->order, &candidate->proven);

	if (!error)
		candidate->size = order_size(&candidate->problem, candidate->order) / 8;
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
		struct candidate narrower = { 0 };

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

/* Put the arrangement in the best order, and say which members move. With @any_order, all count as moved. */
static struct dwarves_error *find_moves(struct candidate *best, bool any_order, struct arena *arena,
					bool *moved)
{
	struct arrangement *arrangement = &best->arrangement;
	bool *shape_moved = arena_zalloc(arena, best->problem.count);

	if (!shape_moved)
		return error_no_memory();

	struct dwarves_error *error =
		any_order ? NULL : order_minimize_moves(&best->problem, best->order, shape_moved);

	for (uint32_t i = 0, placed = 0; !error && placed < arrangement->count; i++) {
		uint32_t shape = best->order[i];

		for (uint32_t index = best->firsts[shape]; index < best->firsts[shape + 1]; index++) {
			arrangement->order[placed++] = index;
			moved[index] = any_order || shape_moved[shape];
		}
	}
	return error;
}

static bool has_parted_run(const struct arrangement *arrangement)
{
	for (uint32_t i = 0; i < arrangement->count; i++)
		if (arrangement->members[i].starts_unit)
			return true;
	return false;
}

static struct dwarves_error *advise(struct plan *plan, bool any_order)
{
	const struct dwarves_type *type = plan->info.original;
	struct candidate best = { 0 };
	struct dwarves_error *error = find_smallest(plan, &best);

	if (error)
		return error;
	plan->info.proven = best.proven;
	if (best.size >= type->key.size || !best.arrangement.count)
		return NULL;

	uint64_t smallest = best.size;
	bool *moved = arena_zalloc(&plan->arena, best.arrangement.count);

	if (!moved)
		return error_no_memory();
	best.keeps_runs = has_parted_run(&best.arrangement);
	if ((best.keeps_runs && (error = search(&best, &plan->arena))) ||
	    (error = find_moves(&best, any_order, &plan->arena, moved)))
		return error;

	const struct dwarves_type *result = arrangement_build(&best.arrangement, &plan->arena);

	if (!result)
		return error_no_memory();
	/* Keeping runs whole can cost bytes. So can two empty classes of one type, which the search does not
	 * see. */
	plan->info.proven &= result->key.size <= smallest;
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
