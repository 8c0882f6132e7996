/* Judging one type by one limit. */
#pragma once

#include "budget/budget.h"
#include "budget/padding.h"
#include "query/member_index.h"

/* Start with a cacheline size. */
struct judge {
	uint64_t cacheline_size;
	struct padding_finder padding;
	struct member_index members;

	/* What the last limit_holds() found. */
	struct out why; /* reads on from the name of the type. Its failure stays, and voids all findings. */
	bool has_actual;
	uint64_t actual; /* the number that the limit is about */
};

/* Whether @body keeps to @limit. What cannot be checked does not. */
bool limit_holds(struct judge *judge, const struct limit *limit, const struct dwarves_type *body);

void judge_free(struct judge *judge);
