/*
 * Writing the log of version 2 as the records come, so that a recorder that is killed leaves a log that
 * opens. docs/ctracer.md has the format.
 *
 * When the disk is full, the file is cut back to make room for its last lines. What was cut off, and all that
 * comes later, is counted there as one gap.
 */
#pragma once

#include "methods/columns.h"
#include "methods/record/state.h"

/* A place between two lines that the file can be cut back to, with the counts up to there. */
struct checkpoint {
	uint64_t offset, records, lost;
	uint64_t earliest; /* the least time from there to the next checkpoint */
};

/* Start with `{ .descriptor = ... }`, for an empty file. */
struct log_writer {
	int descriptor;
	uint64_t records, lost; /* given to it so far; after log_finish(), those in the file and the rest */
	int failure;		/* the errno value of the write that failed */
	struct out text;	/* not yet written; lines that are no records may be added here */

	/* The rest is private. */
	const struct state_layout *layout;
	uint64_t written;
	VECTOR(struct checkpoint) checkpoints;
	const char **labels; /* of the methods, as columns */
	struct out state_text;
	uint8_t *last_state; /* which state_text shows, if that is not empty */
	struct arena arena;
};

/* Write `text`, which holds the description. */
struct dwarves_error *log_start(struct log_writer *log, const struct state_layout *layout);

void log_record(struct log_writer *log, const struct call_record *record);

/* Say which process the thread of @record belongs to. */
void log_thread(struct log_writer *log, const struct call_record *record);

/* @count records were lost between two times. */
void log_gap(struct log_writer *log, uint64_t from, uint64_t to, uint64_t count);

void log_flush(struct log_writer *log);

/* End with @last_lines, and the line that has the count of records, @time and @reason. */
struct dwarves_error *log_finish(struct log_writer *log, const char *last_lines, uint64_t time,
				 const char *reason);

/* The descriptor is the caller's to close. */
void log_free(struct log_writer *log);
