/* What pglobal prints. */
#pragma once

#include "pglobal/options.h"

void report_globals(const struct options *options, const struct dwarves_model *model);
void report_cachelines(const struct options *options, const struct dwarves_model *model);
void report_global_symbols(const struct options *options, const struct dwarves_model *model);
void report_totals(const struct options *options, const struct dwarves_model *model);
