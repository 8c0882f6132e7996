/*
 * Writing perf.data, whole or not at all. What cannot be replaced, such as a pipe, gets the form for pipes.
 * A failure to write is remembered, and reported by writer_end_round() and writer_finish().
 */
#pragma once

#include "base/replacement.h"
#include "perf/session.h"

struct perf_writer {
	const char *path;
	struct replacement file;
	const struct session *session;
	const struct perf_header *header;
	struct out pending;
	struct out build_ids;
	uint64_t ids_size, data_offset;
	bool has_round; /* records have been written since the last one ended */
};

/* The rule by which a profile goes only over another. */
struct dwarves_error *writer_check_path(const char *path);

/* The events are those of @session, and the rest is from @header. Both must outlive the writer. */
struct dwarves_error *writer_start(struct perf_writer *writer, const char *path,
				   const struct session *session, const struct perf_header *header);

void writer_put_raw(struct perf_writer *writer, struct span record);

/* A mapping or a name. A build ID in a mapping takes the place of its device and inode. */
void writer_put(struct perf_writer *writer, const struct perf_record *record);

void writer_list_binary(struct perf_writer *writer, const struct listed_binary *binary);
struct dwarves_error *writer_end_round(struct perf_writer *writer);

/* End with one of these. */
struct dwarves_error *writer_finish(struct perf_writer *writer);
void writer_discard(struct perf_writer *writer);
