/* pglobal's command line. */
#pragma once

#include "inputs.h"
#include "symbol_filter.h"

enum report_kind {
	REPORT_GLOBALS,
	REPORT_CACHELINES,
	REPORT_SYMBOLS,
	REPORT_UNDESCRIBED,
	REPORT_TOTALS,
};

enum order {
	BY_NAME,
	BY_SIZE,
	BY_ADDRESS,
};

struct options {
	struct inputs inputs;
	VECTOR(const char *) files;
	bool variables, functions, statics, undefined;
	struct name_filter filter;
	enum report_kind report;
	unsigned tables; /* of the totals: 1 << key, for each enum dwarves_totals_key */
	bool verbose, json;
	enum order order;
	uint64_t cacheline_size;
};

void options_parse(struct options *options, int argc, char **argv);

/* What must be loaded: enum dwarves_load_part. */
unsigned options_parts(const struct options *options);

void options_free(struct options *options);
