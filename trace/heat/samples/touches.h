/*
 * Counting samples by data address. A hash table would miss the cache for every sample, and need sorting in
 * the end. So samples are only noted as they come, and now and then another thread sorts those and merges
 * them into the earlier ones. Memory follows the distinct addresses.
 */
#pragma once

#include "base/workers.h"
#include "heat/heat.h"
#include "heat/samples/objects.h"

/* What a PMU has said of some samples. */
struct service {
	uint64_t latency, latency_samples;
	uint64_t levels[HEAT_LEVEL_COUNT];
};

/* Add one sample. A @level of HEAT_LEVEL_COUNT is none. */
static inline void service_count(struct service *service, uint64_t latency, enum heat_level level)
{
	if (latency) {
		service->latency += latency;
		service->latency_samples++;
	}
	if (level != HEAT_LEVEL_COUNT)
		service->levels[level]++;
}

/* One sample. */
struct sighting {
	uint64_t offset, time, period;
	uint32_t bucket, owner_number;
	uint32_t latency;
	enum heat_level level;
};

/* The samples of a bucket at one address. There may be millions, so it is small. */
struct touch {
	uint64_t offset;
	struct lifetime time;
	union {
		uint64_t period;
		uint64_t object; /* once it is in a row */
	};
	uint32_t samples, bucket;
	union {
		uint32_t owner_number;
		uint32_t row; /* likewise */
	};
	uint32_t service; /* one more than its index in touches.services, or 0 */
};

typedef VECTOR(struct sighting) sighting_list;
typedef VECTOR(struct touch) touch_list;

/* A zeroed one is empty. */
struct touches {
	sighting_list fresh;
	size_t most_fresh;
	struct errand merging;

	/* These are the errand's until touches_finish(). */
	sighting_list handed_over;
	touch_list all; /* by owner and offset */
	VECTOR(struct service) services;
	bool is_out_of_memory;
};

/* False when out of memory. */
bool touches_add(struct touches *touches, struct sighting sighting);

/* Start to merge the sightings so far. */
void touches_flush(struct touches *touches);

/* Wait for that. False if memory ran out in any merge. */
bool touches_finish(struct touches *touches);

void touches_free(struct touches *touches);
