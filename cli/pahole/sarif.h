/* Violations of a budget in SARIF 2.1.0, which code-review tools show beside the source. */
#pragma once

#include "base/out.h"
#include "dwarves_budget.h"

/* A violation as the user is told of it. */
struct finding {
	const struct dwarves_violation *violation;
	const char *level;	   /* "error" or "warning" */
	const char *file, *budget; /* from the current directory; the first may be NULL */
};

/* One log, with the complaints so far at its end. */
void sarif_start(struct out *out);
void sarif_result(struct out *out, const struct finding *finding);
void sarif_end(struct out *out);
