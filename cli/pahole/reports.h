/* What pahole tells of the types that were selected. A new report is a function and a row in reports.c. */
#pragma once

#include "base/map.h"
#include "lookup.h"
#include "pahole/options.h"
#include "report.h"

struct run {
	const struct options *options;
	const struct dwarves_model *model;
	struct report report;
	type_vector subjects; /* the types that the report's argument names */
	struct map counts;    /* for the report to use: a number for each type */
};

struct report_kind {
	int key;							/* of the option that chooses it */
	unsigned parts;							/* enum dwarves_load_part */
	const char *name;						/* in JSON */
	void (*prepare)(struct run *run);				/* may be NULL */
	void (*show)(struct run *run, const struct dwarves_type *type); /* NULL if `prepare` does it all */
	bool reads_only_selected;					/* and what those hold by value */
};

extern const struct argp compile_argp, patch_argp, prettify_argp, refused_argp;

/* For the parser of an option that chooses a report. Its input is the struct options. */
void report_select(struct argp_state *state, const struct report_kind *kind, const char *argument);

/* The report that @options ask for, which may have an effect on their selection. */
const struct report_kind *report_choose(struct options *options);

/* Whether it is the listing of layouts. */
bool report_is_default(const struct report_kind *kind);

/* What the loader must read for @kind. */
unsigned report_parts(const struct report_kind *kind, const struct options *options);

/* The first @shown of the selected types have been printed already. */
void report_run(const struct report_kind *kind, const struct options *options,
		const struct dwarves_model *model, size_t shown);

/* A row of a table: the name of @type, then any number of cells. */
void row_start(struct run *run, const struct dwarves_type *type);
void row_number(struct run *run, const char *key, uint64_t value);
/* If it is not known, it is "?" or null. */
void row_number_if_known(struct run *run, const char *key, uint64_t value, bool is_known);
void row_end(struct run *run);

/* The number that a report keeps for @type; 0 at first. */
uint64_t count_of(const struct run *run, const struct dwarves_type *type);
void set_count(struct run *run, const struct dwarves_type *type, uint64_t count);

/* In option_scopes.c: name the options that were given, but have no effect. */
void remark_unused_by_report(const struct options *options, const struct report_kind *kind);
void remark_unused_by_btf(void);
bool report_takes_short_names(const struct report_kind *kind);
