/* An arrangement of a struct as a problem for the searches, and their answers back as an arrangement. */
#pragma once

#include "reorganize/plan.h"
#include "reorganize/search/order.h"

struct candidate {
	struct arrangement arrangement;
	bool keeps_runs;       /* see candidate_run_length() */
	bool moves_last_array; /* a last array of one element is taken for what it says */
	struct order_problem problem;
	/* Shape i stands for the members from firsts[i] to firsts[i + 1]: data members, then virtual bases.
	 */
	uint32_t *firsts;
	uint32_t *order; /* of the shapes */
	uint64_t size;
	bool proven;
	bool *moved; /* by member, once the moves are found */
};

/*
 * How many members from @first on must stay together. A bit-field of width 0 parts its neighbours into words
 * that different threads may write, so the run of bit-fields around it is not broken up.
 */
uint32_t candidate_run_length(const struct arrangement *arrangement, uint32_t first);

/*
 * Whether @type is an array of one element, or ends in one at any depth. Before C99, `char data[1]` at the
 * end of a struct stood for a flexible array, and nothing tells it from a real one.
 */
bool ends_in_one_element(const struct dwarves_type *type);

/* Fill in the problem. False without memory. */
bool candidate_state_problem(struct candidate *candidate, struct arena *arena);

/* State the problem, and find its smallest size. */
struct dwarves_error *candidate_search(struct candidate *candidate, struct arena *arena);

/* Put the arrangement in the best order, and say which members move. With @any_order, all count as moved. */
struct dwarves_error *candidate_find_moves(struct candidate *candidate, bool any_order, struct arena *arena);
