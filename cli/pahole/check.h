/* --check: holding a build to a budget. */
#pragma once

#include <argp.h>

#include "pahole/budget.h"

/* The name, among those of the limits, of the demand that a rule match something. */
#define UNMATCHED "unmatched"

struct violation {
	const char *kind; /* the word of a limit, or UNMATCHED */
	const char *type; /* its name, or the pattern that matched nothing */
	const char *message;
	const char *file; /* where the type is defined; NULL if that is not known */
	uint64_t line;
	const char *budget;
	size_t budget_line;
	bool is_warning;
};

/* --check, --sarif and --write_budget. Its input is the struct options. */
extern const struct argp check_argp;

/* In sarif.c: one log of SARIF 2.1.0, with the complaints so far at its end. */
void sarif_start(struct out *out);
void sarif_result(struct out *out, const struct violation *violation, bool is_first);
void sarif_end(struct out *out);
