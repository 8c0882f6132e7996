#include "reorganize/candidate.h"

#include "layout/placer.h"

#define MOST_UNIONS_SEARCHED 500

uint32_t candidate_run_length(const struct arrangement *arrangement, uint32_t first)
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

/* @budget bounds the work, and with it the stack: unions of unions can share their parts. */
static bool finds_one_element(const struct dwarves_type *type, unsigned *budget)
{
	for (type = type_strip(type); type->layout && type->key.kind != DWARVES_UNION;) {
		if (!type->layout->data_end)
			return false;
		type = type_strip(type->layout->members[type->layout->data_end - 1].info.type);
	}
	/* Each arm of a union is its last. One that is too large to search is taken to have such an arm. */
	if (type->layout && !--*budget)
		return true;
	for (uint32_t i = 0; type->layout && i < type->layout->count; i++)
		if (finds_one_element(type->layout->members[i].info.type, budget))
			return true;
	return type->key.kind == DWARVES_ARRAY && type->key.length == 1 && !type_has(type, TRAIT_VECTOR);
}

bool ends_in_one_element(const struct dwarves_type *type)
{
	unsigned budget = MOST_UNIONS_SEARCHED;

	return finds_one_element(type, &budget);
}

/* What stands for the bytes after a struct stays at its end, with any markers that follow it. */
static uint32_t count_fixed_tail(const struct candidate *candidate)
{
	const struct arrangement *arrangement = &candidate->arrangement;
	uint32_t tail = 0;

	for (uint32_t i = arrangement->count; i--;) {
		const struct member *member = &arrangement->members[i];

		if (member_is_open_ended(member) ||
		    (!candidate->moves_last_array && ends_in_one_element(member->info.type)))
			tail = arrangement->count - i;
		if (member->info.bit_size)
			break;
	}
	return tail;
}

bool candidate_state_problem(struct candidate *candidate, struct arena *arena)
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
		uint32_t length = is_data && candidate->keeps_runs ? candidate_run_length(arrangement, i) : 1;

		shapes[count] =
			length > 1 ? run_shape(&placer, member, length) : placer_shape(&placer, member);
		alignment = max_u64(alignment, max_u64(member->info.alignment, shapes[count].align / 8));
		firsts[count + 1] = i + length;
	}
	candidate->firsts = firsts;
	candidate->problem = (struct order_problem){
		.shapes = shapes,
		.count = count,
		.fixed_tail = total - arrangement->count + count_fixed_tail(candidate),
		.start = placer.next_bit,
		.align = 8 * max_u64(alignment, placer.alignment),
	};
	return placer_finish(&placer);
}

struct dwarves_error *candidate_search(struct candidate *candidate, struct arena *arena)
{
	if (!candidate_state_problem(candidate, arena))
		return error_no_memory();

	struct dwarves_error *error =
		order_find_smallest(&candidate->problem, candidate->order, &candidate->proven);

	if (!error)
		candidate->size = order_size(&candidate->problem, candidate->order) / 8;
	return error;
}

struct dwarves_error *candidate_find_moves(struct candidate *candidate, bool any_order, struct arena *arena)
{
	struct arrangement *arrangement = &candidate->arrangement;
	bool *shape_moved = arena_zalloc(arena, candidate->problem.count);

	candidate->moved = arena_zalloc(arena, arrangement->count);
	arrangement->order = arena_alloc(arena, arrangement->count * sizeof(uint32_t));
	if (!shape_moved || !candidate->moved || !arrangement->order)
		return error_no_memory();

	struct dwarves_error *error =
		any_order ? NULL : order_minimize_moves(&candidate->problem, candidate->order, shape_moved);

	for (uint32_t i = 0, placed = 0; !error && placed < arrangement->count; i++) {
		uint32_t shape = candidate->order[i];

		for (uint32_t index = candidate->firsts[shape]; index < candidate->firsts[shape + 1];
		     index++) {
			arrangement->order[placed++] = index;
			candidate->moved[index] = any_order || shape_moved[shape];
		}
	}
	return error;
}
