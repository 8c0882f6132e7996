/* Merging the records of several sources, each in its own order, by time. A zeroed timeline is empty. */
#pragma once

#include "base/vector.h"
#include "syscall/blocks.h"
#include "syscall/records.h"

struct timeline {
	VECTOR(struct source_queue *) queues; /* by source; NULL for one that was not seen */
	VECTOR(struct source_queue *) heap;
};

/* @record is aligned, has all of its size, and lasts until the return. */
typedef struct dwarves_error *record_handler(void *context, uint32_t source, const struct record *record);

/* @source is below SOURCE_LIMIT. False when out of memory. */
bool timeline_add(struct timeline *timeline, uint32_t source, struct span records);

/* Hand over the records from before @time. */
struct dwarves_error *timeline_release(struct timeline *timeline, uint64_t time, record_handler *handle,
				       void *context);

void timeline_free(struct timeline *timeline);
