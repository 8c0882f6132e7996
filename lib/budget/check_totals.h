/* Holding the bytes of a program, or of some of its sections, files or symbols, to a rule. */
#pragma once

#include "budget/name_table.h"
#include "budget/verdict.h"
#include "totals/totals.h"

struct totals_checker {
	struct dwarves_verdict *verdict;
	struct dwarves_totals *totals;
	struct name_table names[TOTALS_KEY_COUNT]; /* of the rows; each is made for its first rule */
};

/* The remarks of the totals become the verdict's. */
struct dwarves_error *totals_checker_start(struct totals_checker *checker, const struct dwarves_model *model,
					   struct dwarves_verdict *verdict);

/* False when out of memory. */
bool totals_check_rule(struct totals_checker *checker, const struct budget_rule *rule);

/* Accepts a zeroed one. */
void totals_checker_free(struct totals_checker *checker);
