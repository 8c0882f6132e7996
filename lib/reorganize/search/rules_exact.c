/*
 * The exact search under rules.
 *
 * With pins and cachelines a later start can be the better one, so no position may be dropped in favour of an
 * earlier. Instead every way to go on is remembered by all that it depends on: which members are placed,
 * where they end, and the last of them that did not move. The rest follows from that. A tie is due when its
 * first half is placed, a group is open when only some of it is, and an open cacheline is the one that the
 * data ends in.
 */
#include "base/arena.h"
#include "base/map.h"
#include "reorganize/search/rules.h"

struct state {
	uint32_t placed;
	uint32_t first_keepable; /* members before this one can only be placed by moving them */
	uint64_t position;
};

/* The best way on from a state. */
struct choice {
	struct state state;
	struct choice *next_alike; /* in the table */
	uint64_t size;		   /* UINT64_MAX if there is none */
	uint32_t moves;
	uint64_t moved_bits;
	uint32_t member;
	bool moves_it;
	const struct choice *then;
};

struct search {
	const struct rules *rules;
	uint32_t *group_masks;
	struct arena arena;
	struct map choices;
};

static bool is_next_in_sequence(const struct rules *rules, uint32_t placed, uint32_t member)
{
	if (rules->members[member].is_tied && !(placed << 1 >> member & 1))
		return false;
	for (uint32_t other = 0; other < rules->problem->count; other++) {
		const struct member_rule *rule = &rules->members[other];

		if (other != member && !(placed >> other & 1) &&
		    (rule->stage < rules->members[member].stage ||
		     (rule->is_tied && (placed << 1 >> other & 1))))
			return false;
	}
	return true;
}

static bool groups_allow(const struct search *search, struct state state, uint32_t member, uint64_t start)
{
	const struct rules *rules = search->rules;
	uint64_t end = start + rules_bits_in_line(rules, member);

	for (size_t i = 0; i < rules->group_count; i++) {
		uint32_t mask = search->group_masks[i];
		bool is_open = (state.placed & mask) && (~state.placed & mask), belongs = mask >> member & 1;

		if (!rules->groups[i].shares_line) {
			if (is_open && !belongs)
				return false;
		} else if ((is_open || belongs) &&
			   (end - 1) / rules->line_bits !=
				   (is_open ? state.position - 1 : start) / rules->line_bits) {
			return false;
		}
	}
	return true;
}

static const struct choice *best_from(struct search *search, struct state state);

static bool try_member(struct search *search, struct choice *best, uint32_t member, bool moves_it)
{
	const struct member_rule *rule = &search->rules->members[member];
	const struct shape *shape = &search->rules->problem->shapes[member];
	struct state state = best->state;
	uint64_t start = place_member(shape, state.position);

	if ((moves_it ? rule->stays : member < state.first_keepable) ||
	    (rule->is_pinned && start != rule->pinned_bit) || !groups_allow(search, state, member, start))
		return true;

	const struct choice *then = best_from(
		search, (struct state){ state.placed | 1U << member,
					moves_it ? state.first_keepable : member + 1, start + shape->bits });

	if (!then)
		return false;

	uint32_t moves = then->moves + moves_it;
	uint64_t moved_bits = then->moved_bits + (moves_it ? shape->bits : 0);

	if ((COMPARE(then->size, best->size) ?: COMPARE(moves, best->moves) ?: COMPARE(moved_bits, best->moved_bits)) < 0)
		*best = (struct choice){ state,	     best->next_alike, then->size, moves,
					 moved_bits, member,	       moves_it,   then };
	return true;
}

/* NULL without memory. */
static const struct choice *best_from(struct search *search, struct state state)
{
	const struct order_problem *problem = search->rules->problem;
	uint64_t key = state.position << 16 ^ state.placed << 4 ^ state.first_keepable;
	struct choice *first = map_get(&search->choices, key), *best = first;

	while (best && best->state.position != state.position)
		best = best->next_alike;
	if (best)
		return best;
	best = arena_copy(&search->arena, &(struct choice){ state, first, UINT64_MAX }, sizeof(*best));
	if (!best || !map_put(&search->choices, key, best))
		return NULL;
	if (state.placed + 1 == 1U << problem->count)
		best->size = round_up(state.position, problem->align);
	for (uint32_t member = 0; member < problem->count; member++)
		if (!(state.placed >> member & 1) &&
		    is_next_in_sequence(search->rules, state.placed, member) &&
		    (!try_member(search, best, member, false) || !try_member(search, best, member, true)))
			return NULL;
	return best;
}

struct dwarves_error *rules_search_exactly(const struct rules *rules, uint32_t *order, bool *moved,
					   bool *found)
{
	struct search search = { .rules = rules };
	const struct choice *choice = NULL;

	search.group_masks = arena_zalloc(&search.arena, rules->group_count * sizeof(uint32_t));
	for (size_t i = 0; search.group_masks && i < rules->group_count; i++)
		for (size_t j = 0; j < rules->groups[i].count; j++)
			if (!rules->groups[i].shares_line ||
			    rules_bits_in_line(rules, rules->groups[i].members[j]))
				search.group_masks[i] |= 1U << rules->groups[i].members[j];
	if (search.group_masks)
		choice = best_from(&search, (struct state){ .position = rules->problem->start });

	struct dwarves_error *error = choice ? NULL : error_no_memory();

	*found = choice && choice->size != UINT64_MAX;
	for (; *found && choice->then; choice = choice->then) {
		*order++ = choice->member;
		moved[choice->member] = choice->moves_it;
	}
	map_free(&search.choices);
	arena_free(&search.arena);
	return error;
}
