/* The advice on one struct: making it, and showing it. */
#pragma once

#include "analysis.h"

/* Exits on failure. */
struct repack plan_make(const struct analysis *analysis, const struct usage *usage,
			const struct repack_opts *opts);

void plan_free(struct repack *repack);

/* Why there is none, as a clause; NULL if there is advice. */
const char *plan_refusal(const struct repack *repack);

/* A sentence on the gain and its price. */
void out_plan_summary(struct out *out, const struct repack *repack);

/* What to know before following it, or none. The texts lie in the analysis. */
typedef VECTOR(const char *) note_vector;
note_vector plan_notes(const struct analysis *analysis, const struct repack *repack);

void plan_print(struct out *out, const struct analysis *analysis, const struct repack *repack);

/* The members of an object that the caller opens and closes. */
void plan_json(struct out *out, const struct analysis *analysis, const struct repack *repack,
	       bool is_for_page);
