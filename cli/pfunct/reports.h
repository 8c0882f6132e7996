/* What pfunct prints. */
#pragma once

#include "pfunct/selection.h"

/* What must be loaded: enum dwarves_load_part. */
unsigned report_parts(const struct options *options);

void remark_unused_by_report(const struct options *options);

void report_run(const struct options *options, const struct selection *selection);
