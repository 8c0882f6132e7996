/* The search for the best order when not every order is allowed. */
#pragma once

#include "reorganize/search/order.h"

struct member_rule {
	uint64_t pinned_bit; /* where it must start, if is_pinned */
	uint32_t stage;	     /* members come in order of stage, so that none crosses into another */
	bool is_pinned;
	bool stays;   /* is not among those that move */
	bool is_tied; /* directly follows the member that is before it now */
};

struct group_rule {
	const uint32_t *members;
	size_t count;
	bool shares_line; /* lie in one cacheline; otherwise, nothing comes between them */
};

struct rules {
	const struct order_problem *problem; /* its fixed tail is ignored: stages say that */
	const struct member_rule *members;
	const struct group_rule *groups;
	size_t group_count;
	uint64_t line_bits;
};

/* The bits of @member that must lie in a cacheline. Of a flexible array, that is its first. */
static inline uint64_t rules_bits_in_line(const struct rules *rules, uint32_t member)
{
	const struct order_problem *problem = rules->problem;

	return problem->shapes[member].bits ?: problem->fixed_tail && member == problem->count - 1;
}

/* What rules_violation() reaches if an order is wrong in itself, and not just in where it puts members. */
#define RULES_FORBIDDEN (UINT64_C(1) << 32)

/* Up to this many members, the search is exact in both the size and the number of moves. */
#define RULES_EXACT_MEMBERS 12

enum rules_outcome {
	RULES_SMALLEST,
	RULES_MET, /* by an order that may not be the smallest */
	RULES_NOT_MET,
	RULES_CONTRADICT,
};

/* 0 if @order, in which the members flagged in @moved move, keeps the rules; else more the further it is off.
 */
uint64_t rules_violation(const struct rules *rules, const uint32_t *order, const bool *moved,
			 uint64_t *starts);

/* Store the smallest order that keeps the rules, by the fewest moves. */
struct dwarves_error *rules_search(const struct rules *rules, uint32_t *order, bool *moved,
				   enum rules_outcome *outcome);

/* No order that keeps the rules has fewer bits. */
uint64_t rules_least_size(const struct rules *rules);

/* The two halves of rules_search(), for small and for large structs. */
struct dwarves_error *rules_search_exactly(const struct rules *rules, uint32_t *order, bool *moved,
					   bool *found);
struct dwarves_error *rules_search_nearby(const struct rules *rules, uint32_t *order, bool *moved,
					  bool *found);
