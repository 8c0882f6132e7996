/*
 * A trace is a series of blocks, whether it goes to the decoder or to a file:
 *
 *	SETTINGS TABLES TYPES  RECORDS... ROUND  RECORDS... ROUND ...  END
 *
 * A file starts with "dwarves-stracer" and a byte for its version. Each block then has a type and a source of
 * 32 bits, a size of 64 bits, and its bytes. All numbers are little-endian. Unknown blocks are passed over.
 */
#pragma once

#include "base/replacement.h"

enum block_type {
	BLOCK_SETTINGS = 1, /* a struct trace_settings */
	BLOCK_TABLES,	    /* the text of tables.h */
	BLOCK_TYPES,	    /* raw BTF */
	BLOCK_RECORDS,	    /* whole records of one source */
	BLOCK_ROUND,	    /* a time of 64 bits, before which all records have been given */
	BLOCK_END,
};

/* The sources below these are CPUs. */
enum {
	SOURCE_EVENTS = 1 << 14,
	SOURCE_READER, /* what the tracer found out for itself */
	SOURCE_LIMIT,
};

enum trace_flag {
	TRACE_HAS_CALLS = 1 << 0,
	TRACE_HAS_FAILURES_ONLY = 1 << 1,
};

/* The kernel lets some calls through that the filter does not want, so the reader must know of it. */
struct trace_settings {
	uint64_t flags;
	uint64_t least_duration;
};

struct block {
	uint32_t type, source;
	struct span bytes;
};

struct block_sink {
	struct dwarves_error *(*take)(void *context, const struct block *block);
	void *context;
};

static inline struct dwarves_error *sink_put(const struct block_sink *sink, uint32_t type, uint32_t source,
					     const void *bytes, size_t size)
{
	return sink->take(sink->context, &(struct block){ type, source, { bytes, size } });
}

/* Write the start of a file, and return a sink for the rest. The caller finishes @file. */
struct block_sink blocks_start_file(struct replacement *file);

file_recognizer is_trace_file;

/*
 * Give the blocks of a file to @sink. Of a file that is cut, that is all up to the cut, and then the error
 * says so. Errors do not name the file.
 */
struct dwarves_error *blocks_read(FILE *stream, const struct block_sink *sink);
