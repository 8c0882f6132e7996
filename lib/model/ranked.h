/* Sorting things by rank without touching them, which would be a cache miss for each comparison. */
#pragma once

#include "model/type.h"

struct ranked {
	struct rank rank;
	void *item;
};

static inline int compare_ranked(const void *left, const void *right)
{
	return rank_compare(((const struct ranked *)left)->rank, ((const struct ranked *)right)->rank);
}
