/*
 * Putting records in the order of time. Each CPU has a ring buffer, and they are emptied in turn, so a sample
 * can come before the mapping that it lies in. A pass over all the rings is a round. Whatever is no later
 * than the newest record of the round before the last cannot be overtaken any more, and is released.
 */
#pragma once

#include "base/cursor.h"
#include "base/radix_sort.h"
#include "base/vector.h"

/* A zeroed queue is empty. */
struct record_queue {
	/* Of the last two rounds, by turns. A record is taken before its room is needed, so none is moved. */
	VECTOR(uint8_t) bytes[2];
	unsigned turn;
	bool has_round_ended;
	VECTOR(struct keyed) records; /* a time, and twice the offset in `bytes` plus the turn */
	size_t next, released;	      /* the records between these two are sorted, and may be taken */
	uint64_t newest, newest_of_last_round, last_taken;
	uint64_t late; /* records that came after a later one was taken */
};

/* Copy a record in. Take all that are released first. False when out of memory. */
bool queue_add(struct record_queue *queue, struct span record, uint64_t time);

void queue_end_round(struct record_queue *queue);
void queue_release_all(struct record_queue *queue);

/* The next record that is released, which lasts until one is added; or NULL. */
const uint8_t *queue_take(struct record_queue *queue);

void queue_free(struct record_queue *queue);
