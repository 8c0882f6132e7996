/* The report of pglobal and pfunct that lists symbols, each with what describes it or why nothing does. */
#pragma once

#include "base/out.h"
#include "dwarves_totals.h"
#include "inputs.h"

/* What the statuses depend on: enum dwarves_load_part. */
#define SYMBOL_REPORT_PARTS                                                                                  \
	(DWARVES_LOAD_SYMBOLS | DWARVES_LOAD_FUNCTIONS | DWARVES_LOAD_VARIABLES |                            \
	 DWARVES_LOAD_DECLARATIONS | DWARVES_LOAD_WITHOUT_DWARF)

struct symbol_report {
	const char *command;
	bool is_json;
	bool only_undescribed; /* the others are still counted */
	bool (*is_wanted)(const void *options, const struct dwarves_symbol *symbol);
	const void *options;
};

/* Say so if options have kept units from being read, whose symbols then seem to have no debug info. */
void remark_filtered_units(const struct inputs *inputs);

void report_symbols(const struct symbol_report *request, const struct dwarves_model *model);

/* Such as "an alias of sys_getpid" or "in assembly, which has no types". */
void out_symbol_reason(struct out *out, const struct dwarves_symbol *symbol);

/* The sizes of @row, as members of the JSON object that is open. */
void json_total_sizes(struct out *out, const struct dwarves_total *row);
