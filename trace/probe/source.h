/* Source files, and the lines of a function or a file with those that can be probed. */
#pragma once

#include "probe/subject.h"

struct source_text {
	const char *path;	  /* where it was found; NULL if it was not */
	const char *const *lines; /* without their ends */
	size_t count;
	bool is_newer; /* than the target, so that it may have changed since the build */
};

/* The file that the debug information calls @path. In the source directory, its leading directories may be
 * missing. */
struct source_text source_read(struct probe_target *target, const char *path);

struct listed_line {
	uint64_t number;  /* as a point takes it */
	const char *text; /* NULL if the source was not found */
	bool can_be_probed;
};

struct listing {
	const char *function; /* NULL for a part of a file */
	const char *recorded_path;
	struct source_text source;
	uint64_t first, origin; /* the line numbered N is line origin + N of the file */
	const struct listed_line *lines;
	size_t line_count;
};

typedef VECTOR(struct listing) listing_list;

/* Add a listing for each function, or the one file, that @spec names. */
struct dwarves_error *probe_list_lines(struct probe_target *target, const struct lines_spec *spec,
				       bool with_inlined, listing_list *listings);
