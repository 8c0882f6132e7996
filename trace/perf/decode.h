/* From the bytes of a record that the kernel wrote to a struct perf_record. */
#pragma once

#include "perf/format.h"

/* Whether struct perf_record can hold a record of this type. */
bool record_is_decoded(uint32_t type);

/* Quicker than decoding it. 0 if it has none, or if other records have none to compare it with. */
uint64_t record_time(const struct raw_record *raw, const struct perf_event *event);

/* @event may be NULL, except for a sample. False if the record is too short for its fields. */
bool record_decode(const struct raw_record *raw, const struct perf_event *event, struct perf_record *out);
