/* The events of a recording, and how to tell which of them a record belongs to. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "perf/file.h"
#include "perf/format.h"

/* A zeroed table with a header is empty. */
struct event_table {
	struct perf_header *header; /* holds the list */
	struct arena arena;	    /* of the events, and of the header's strings */
	struct map by_id;
};

/* An attr of any size, as a machine of this byte order stores it. */
struct perf_event_attr attr_decode(struct span bytes, bool is_big_endian);

/* The name that perf gives the generic event, such as "cache-misses"; NULL if it is none. */
const char *generic_event_name(uint32_t type, uint64_t config);

/* The reverse. False if @name is not known. */
bool generic_event_named(const char *name, uint32_t *type, uint64_t *config);

/* @ids are 64-bit words in the header's byte order. NULL when out of memory. */
struct perf_event *event_table_add(struct event_table *table, const struct perf_event_attr *attr,
				   struct span ids);

/* NULL if there is no such event. */
struct perf_event *event_table_find(const struct event_table *table, const struct raw_record *record);

/* Frees the lists of the header too. */
void event_table_free(struct event_table *table);
