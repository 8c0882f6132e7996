/* What layout, sharing and repack have in common: their options, the pass over the profile, and names. */
#pragma once

#include "advice/advice.h"
#include "pheat/input.h"
#include "report.h"

/* Start with a zeroed one. */
struct analysis {
	struct input input;
	uint64_t line_size;
	const char *html_path;
	bool counts_turns;
	const char *type_name; /* the operand; may be NULL */

	struct advice *advice;
};

/* The options of the input, -c, --in_turns, --html and TYPE. A child whose input is a struct analysis. */
extern const struct argp analysis_argp;

/* Read the whole profile. These exit on failure. */
void analysis_run(struct analysis *analysis);

/* report_start(), with what the three documents share. */
void analysis_start_report(const struct analysis *analysis, struct report *report, const char *name);

/* After the report, and before report_end(). */
void analysis_tell_problems(struct analysis *analysis);

/* Say what keeps the verdicts on sharing from being complete. */
void analysis_tell_of_sharing(const struct analysis *analysis);

void analysis_end(struct analysis *analysis);

typedef VECTOR(const struct usage *) usage_vector;

/* Those that TYPE names, or without it all that have samples. It complains if TYPE names none. */
usage_vector analysis_usages(const struct analysis *analysis);

double percent_of(uint64_t part, uint64_t whole);

/* "struct flow", or for a typedef "flow_t". */
void out_type_title(struct out *out, const struct dwarves_type *type, const char *qualified_name);

/* A member's name, or for one that has none what it is: "(base B)", "(anonymous union)". To be freed. */
char *member_title(const struct dwarves_member *member);

/* Spaces up to that position of @out, and at least one. */
void out_pad(struct out *out, uint64_t position);

/* Two decimals. */
void json_decimal(struct out *out, const char *key, double value);
