/* The types that a name or a glob in a budget stands for. */
#pragma once

#include "budget/budget.h"
#include "budget/name_table.h"
#include "model/model.h"

typedef VECTOR(const struct dwarves_type *) matched_types;

/* Start with the model and the candidates. */
struct matcher {
	const struct dwarves_model *model;
	const struct dwarves_type *const *candidates; /* that globs choose among */
	size_t candidate_count;

	/* The bare and the qualified name of each candidate. Made for the first glob. */
	struct name_table names;
	struct arena arena;
};

/* Set *@types to the defined types that @pattern stands for, each body once. False when out of memory. */
bool pattern_match(struct matcher *matcher, const char *pattern, matched_types *types);

void matcher_free(struct matcher *matcher);

/* Add the candidates for a caller who gives none: see struct dwarves_budget_opts. */
bool candidates_by_default(const struct dwarves_model *model, matched_types *types);

/* @type without typedefs and qualifiers, and its definition in place of a declaration if there is one. */
const struct dwarves_type *budget_body(const struct dwarves_type *type);

/* NULL when out of memory. */
const char *qualified_name_in(struct arena *arena, const struct dwarves_type *type);
