/*
 * What a recording says of itself. A file has it in sections, and a pipe in records.
 * DWARVES_ERROR_BAD_INPUT from any of these means that this one part is damaged.
 */
#pragma once

#include "perf/events.h"

/* Those that we have no use for are passed over. */
bool feature_is_read(uint64_t feature);
struct dwarves_error *header_read_feature(struct event_table *table, uint64_t feature, struct span bytes);

/* A record that the recorder wrote, without a payload behind it. */
struct dwarves_error *header_read_record(struct event_table *table, const struct raw_record *record);
