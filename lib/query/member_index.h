/*
 * For those who ask for many members by name: where in a large struct a search may start, so that asking for
 * each of 6,000 members in turn does not take 18 million comparisons.
 */
#pragma once

#include "base/map.h"
#include "layout/layout.h"

/* A zeroed one is ready. It learns each struct when first asked. Not thread-safe. */
struct member_index {
	struct map firsts;  /* a hash of a layout and a name -> the first member that has or holds the name */
	struct map learned; /* the layouts that are in `firsts` */
	bool lacks_memory;  /* and so saves no work any more */
};

/*
 * No member of @layout before the one returned, bases aside, has the name that @path starts with, or holds it
 * anonymously. @index may be NULL.
 */
uint32_t member_index_start(struct member_index *index, const struct layout *layout, const char *path);

void member_index_free(struct member_index *index);
