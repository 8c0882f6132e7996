/* From the bytes of a record that the kernel wrote to a struct perf_record. */
#pragma once

#include "perf/format.h"
#include "perf/record.h"

/* Whether struct perf_record can hold a record of this type. */
static inline bool record_is_decoded(uint32_t type)
{
	const uint32_t types = 1 << PERF_RECORD_MMAP | 1 << PERF_RECORD_MMAP2 | 1 << PERF_RECORD_SAMPLE |
			       1 << PERF_RECORD_COMM | 1 << PERF_RECORD_FORK | 1 << PERF_RECORD_EXIT |
			       1 << PERF_RECORD_LOST | 1 << PERF_RECORD_LOST_SAMPLES |
			       1 << PERF_RECORD_THROTTLE | 1 << PERF_RECORD_KSYMBOL;

	return type < 32 && (types >> type & 1);
}

/* Quicker than decoding it. 0 if it has none, or if other records have none to compare it with. */
uint64_t record_time(const struct raw_record *raw, const struct perf_event *event);

/* @event may be NULL, except for a sample. False if the record is too short for its fields. */
bool record_decode(const struct raw_record *raw, const struct perf_event *event, struct perf_record *out);
