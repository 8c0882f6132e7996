/*
 * The types that a query may mean. Those with one stem, the name up to its template arguments, form a chain.
 * C++ makes some chains long: thousands of `vector<...>`, or of `value_type`. One that is searched often gets
 * an index, by whole name and by each scope, so that asking for each of its types in turn is not quadratic.
 */
#pragma once

#include "base/cxx_name.h"
#include "model/model.h"

/* Spacing makes no difference. */
uint64_t name_stem_hash(struct words name);

/* A walk over candidates, in the order of the input: along the chain, or over part of an index. */
struct namesakes {
	const struct dwarves_type *chained;
	const struct indexed_name *indexed, *end;
};

/*
 * The candidates after @previous, which may be NULL, for @name in @scopes; that is empty or ends in "::".
 * With @is_exact, template arguments that were typed are taken to be as the type has them.
 */
struct namesakes namesakes_start(const struct dwarves_model *model, struct words scopes, struct words name,
				 bool is_exact, const struct dwarves_type *previous);

/* NULL past the last. */
const struct dwarves_type *namesakes_next(struct namesakes *walk);

void name_index_free(struct name_index *index);
