/*
 * Reading perf.data, as a stream of records in the order of time: a file or a pipe, of either byte order,
 * compressed or not. Errors name the file.
 */
#pragma once

#include "base/vector.h"
#include "perf/record.h"

struct listed_binary {
	const char *path;
	struct build_id build_id;
	enum cpu_mode mode;
};

/* What a recording says of itself. In a pipe, more may come with any record. */
struct perf_header {
	VECTOR(struct perf_event *) events;
	VECTOR(struct listed_binary) binaries;
	VECTOR(const char *) command;
	const char *host, *kernel_release, *arch, *cpu, *recorder_version; /* each may be NULL */
	unsigned machine;						   /* from `arch`, or EM_NONE */
	unsigned cacheline_size;					   /* 0 if not known */
	unsigned cpu_count;						   /* online; 0 if not known */
	struct span tracing_data; /* the formats of tracepoints; may be empty */
	bool is_big_endian, is_pipe, is_compressed;
};

/* So far. */
struct perf_totals {
	uint64_t records, samples;
	uint64_t lost_records, lost_samples, throttles;
	uint64_t late_records;		/* that came too late to be put in order */
	uint64_t orphan_samples;	/* of no known event, or too short for theirs */
	uint64_t auxtrace_bytes;	/* of Intel PT, Arm SPE and their like, which are passed over */
	uint64_t first_time, last_time; /* of samples */
};

struct perf_file;

/* "-" is standard input. */
struct dwarves_error *perf_file_open(const char *path, struct perf_file **out);

/* Accepts NULL. */
void perf_file_close(struct perf_file *file);

const struct perf_header *perf_file_header(const struct perf_file *file);
const struct perf_totals *perf_file_totals(const struct perf_file *file);

/*
 * The next record of a kind that struct perf_record has, which lasts until the next call; NULL at the end.
 * Damage is no error here: the records before it are given, and perf_file_damage() tells of it.
 */
struct dwarves_error *perf_file_next(struct perf_file *file, const struct perf_record **out);

/* What was cut or damaged so far; NULL past the last. The file owns them. */
const struct dwarves_error *perf_file_damage(const struct perf_file *file, size_t index);
