#include "reorganize/search/rules.h"

static uint64_t group_violation(const struct rules *rules, const struct group_rule *group,
				const uint64_t *starts, const uint64_t *places)
{
	uint64_t first = UINT64_MAX, last = 0;

	for (size_t i = 0; i < group->count; i++) {
		uint32_t member = group->members[i];
		uint64_t bits = rules_bits_in_line(rules, member);

		if (group->shares_line && !bits)
			continue;
		first = min_u64(first, group->shares_line ? starts[member] : places[member]);
		last = max_u64(last, group->shares_line ? starts[member] + bits - 1 : places[member]);
	}
	if (first > last)
		return 0;
	if (!group->shares_line)
		return last - first + 1 - group->count;
	/* How far they reach past the line in which they start, and a little for how far apart they are. */
	return first / rules->line_bits == last / rules->line_bits
		       ? 0
		       : 1 + (last - first) / 8 + last % rules->line_bits / 64;
}

/* @starts is scratch for twice the number of members. */
uint64_t rules_violation(const struct rules *rules, const uint32_t *order, const bool *moved,
			 uint64_t *starts)
{
	const struct order_problem *problem = rules->problem;
	uint64_t *places = starts + problem->count, position = problem->start, violation = 0;

	for (size_t i = 0; i < problem->count; i++) {
		uint32_t member = order[i];
		const struct member_rule *rule = &rules->members[member];

		places[member] = i;
		starts[member] = place_member(&problem->shapes[member], position);
		position = starts[member] + problem->shapes[member].bits;
		if (rule->is_pinned)
			violation += divide_up(max_u64(starts[member], rule->pinned_bit) -
						       min_u64(starts[member], rule->pinned_bit),
					       8);
		if ((rule->stays && moved[member]) || (rule->is_tied && (!i || order[i - 1] != member - 1)) ||
		    (i && rules->members[order[i - 1]].stage > rule->stage))
			violation += RULES_FORBIDDEN;
	}
	for (size_t i = 0; i < rules->group_count; i++)
		violation += min_u64(group_violation(rules, &rules->groups[i], starts, places),
				     RULES_FORBIDDEN - 1);
	return violation;
}

/* Stages are runs of the present order. Only one of a single member is taken to leave a hole. */
uint64_t rules_least_size(const struct rules *rules)
{
	const struct order_problem *problem = rules->problem;
	const struct member_rule *members = rules->members;
	uint64_t position = problem->start, pinned_end = 0;

	for (size_t i = 0; i < problem->count; i++) {
		if ((!i || members[i - 1].stage != members[i].stage) &&
		    (i + 1 == problem->count || members[i + 1].stage != members[i].stage))
			position = place_member(&problem->shapes[i], max_u64(position, pinned_end));
		position += problem->shapes[i].bits;
		if (members[i].is_pinned)
			pinned_end = members[i].pinned_bit + problem->shapes[i].bits;
	}
	return round_up(max_u64(position, pinned_end), problem->align);
}

static bool overfills_a_line(const struct rules *rules)
{
	for (size_t i = 0; i < rules->group_count; i++) {
		uint64_t bits = 0;

		for (size_t j = 0; rules->groups[i].shares_line && j < rules->groups[i].count; j++)
			bits += rules->problem->shapes[rules->groups[i].members[j]].bits;
		if (bits > rules->line_bits)
			return true;
	}
	return false;
}

struct dwarves_error *rules_search(const struct rules *rules, uint32_t *order, bool *moved,
				   enum rules_outcome *outcome)
{
	bool is_exact = rules->problem->count <= RULES_EXACT_MEMBERS, found = false;

	*outcome = RULES_CONTRADICT;
	if (overfills_a_line(rules))
		return NULL;

	struct dwarves_error *error =
		(is_exact ? rules_search_exactly : rules_search_nearby)(rules, order, moved, &found);

	if (found)
		*outcome = is_exact || order_size(rules->problem, order) <= rules_least_size(rules)
				   ? RULES_SMALLEST
				   : RULES_MET;
	else if (!is_exact)
		*outcome = RULES_NOT_MET;
	return error;
}
