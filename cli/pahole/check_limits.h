/* Judging one type by one limit. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "pahole/budget.h"

/* Start with a cacheline size. */
struct judge {
	uint64_t cacheline_size;
	struct map gaps; /* the first in each type that was looked at */
	struct arena arena;
};

struct finding {
	struct out why; /* what is wrong, to follow the name of the type */
	bool has_actual;
	uint64_t actual; /* the number that the limit is about */
};

/* Whether @body keeps to @limit. What cannot be checked does not. The caller finishes finding->why. */
bool limit_holds(struct judge *judge, const struct limit *limit, const struct dwarves_type *body,
		 struct finding *finding);

void judge_free(struct judge *judge);
