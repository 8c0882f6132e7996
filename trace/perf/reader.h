/* The insides of a perf_file, which file_open.c and file.c share. Errors here do not name the file. */
#pragma once

#include "perf/events.h"
#include "perf/order.h"
#include "perf/stream.h"

struct perf_file {
	const char *path;
	struct perf_header header;
	struct perf_totals totals;
	struct event_table events;
	struct stream stream;
	struct inflater inflater;
	struct record_queue queue;
	VECTOR(struct dwarves_error *) damage;

	bool is_inflating; /* the next record may be in the inflater */
	bool has_rounds;
	bool is_cut; /* that is known from the header, and has been said */
	bool has_ended;
	size_t held_since_round; /* bytes */
	struct perf_record record;
};

/* Keep @error if it tells of bad input, and return NULL. Any other is returned. */
struct dwarves_error *file_note_damage(struct perf_file *file, struct dwarves_error *error);
