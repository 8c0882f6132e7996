/* The frame of a command's output: plain text, or the JSON document of docs/json.md around its items. */
#pragma once

#include "base/json_out.h"

struct report {
	struct out out; /* on standard output */
	bool is_json;
	bool has_items;
};

/* @name says what the items are. Members of the JSON document may be added before the first item. */
void report_start(struct report *report, bool is_json, const char *command, const char *name);

/* Call before each item. Afterwards it can be written to report->out, or to stdout. */
void report_item(struct report *report);

/* Hand what is pending to stdout, before someone else writes there or to stderr. */
void report_flush(struct report *report);

void report_end(struct report *report);

/* The member "problems" of a document: what complain() has said so far. */
void json_problems(struct out *out);
