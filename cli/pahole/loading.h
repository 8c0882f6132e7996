/* Reading no more of the input than a report needs. */
#pragma once

#include "pahole/reports.h"

/*
 * Print the first type that was asked for by name, if it can be known before the others are sought, and
 * return whether it was.
 */
bool show_first_type_early(struct options *options, const struct report_kind *kind);

/* The model for @kind: only the named types and what they hold, if that is enough. */
struct dwarves_model *load_for_report(struct options *options, const struct report_kind *kind);
