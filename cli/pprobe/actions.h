/* What pprobe can do. Each returns the exit status of any command that it ran, and otherwise 0. */
#pragma once

#include "pprobe/targets.h"

/* looking.c */
int show_lines(struct targets *targets);
int show_variables(struct targets *targets);
int show_functions(struct targets *targets);

/* defining.c */
int show_definitions(struct targets *targets);
int add_events(struct targets *targets);
int watch_events(struct targets *targets);

/* events.c */
int list_events(struct targets *targets);
int delete_events(struct targets *targets);

struct report;

/* Delete what the options name. Each event becomes an item of @report, unless that is NULL. */
void delete_matching(struct targets *targets, const char *root, struct report *report);

/* Where tracefs is. Exits with the cause and the cure unless we may read it, and with @to_write change it. */
const char *require_tracefs(struct targets *targets, bool to_write);

/* Take over @error from tracefs, and add what would cure it if it is one of permission. */
struct dwarves_error *with_cure(struct dwarves_error *error, bool is_kprobe);

/* "  GROUP:EVENT  (on POINT in FILE with NAMES)". @file and @names may be NULL or empty. */
void print_event_line(struct out *out, const char *group, const char *event, const char *point,
		      const char *file, const char *names);
