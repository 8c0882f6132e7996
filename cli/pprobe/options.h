/* pprobe's command line. */
#pragma once

#include "base/vector.h"
#include "pprobe/watch.h"
#include "probe/event.h"

enum action {
	ACTION_NONE,
	ACTION_ADD, /* after any deletions */
	ACTION_DEFINE,
	ACTION_WATCH,
	ACTION_DELETE,
	ACTION_LIST,
	ACTION_LINES,
	ACTION_VARIABLES,
	ACTION_FUNCTIONS,
};

struct target_name {
	enum probe_target_kind kind;
	const char *name; /* NULL for the kernel */
};

/* A definition, a point or a range of lines, in the target that was named last before it, or else first. */
struct request {
	const char *text;
	struct target_name target;
};

struct options {
	enum action action;
	VECTOR(struct request) requests;
	VECTOR(const char *) deletions;
	struct target_name target; /* the last one named */
	const char *vmlinux, *source_directory, *filter;
	uint64_t namespace_pid, most_sites;
	bool is_json, is_forced, is_dry_run, is_quiet, is_verbose;
	bool skips_inlined, keeps_mangling, with_globals, with_ranges, as_bootconfig;
	struct watch_options watch;
	char *joined_words;
};

void options_parse(struct options *options, int argc, char **argv);
void options_free(struct options *options);
