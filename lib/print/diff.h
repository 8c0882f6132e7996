/* Printing a tree of changes. docs/codiff.md describes both forms. */
#pragma once

#include "diff/change.h"
#include "print/declarator.h"

/* Start @printer, and return @opts with what they lack filled in. */
struct dwarves_diff_print_opts diff_printer_start(struct printer *printer,
						  const struct dwarves_diff_print_opts *opts, FILE *stream);

void diff_text(struct printer *printer, const struct dwarves_diff *diff,
	       const struct dwarves_diff_print_opts *opts);
void diff_json(struct printer *printer, const struct change *change);

/* What the ABI check found. @flags are enum dwarves_diff_print_flag. */
void finding_text(struct printer *printer, const struct dwarves_abi_finding *finding, unsigned flags);
void abi_json(struct out *out, const struct dwarves_diff *diff);

/* The lines that -V adds under a change. */
void diff_text_details(struct printer *printer, const struct change *change);

const char *aspect_name(enum aspect aspect);

/* The keyword and the name. */
void out_change_name(struct out *out, const struct change *change);

/* The declaration of a variable's type, a typedef's target or a prototype, if @change has one on that side.
 */
bool change_declaration(const struct change *change, enum side side, struct declaration *declaration);

static inline const struct dwarves_type *change_type(const struct change *change, enum side side)
{
	return side == OLD ? change->info.old_type : change->info.new_type;
}

/* A number that describes a layout. */
struct measure {
	const char *name;
	uint64_t values[SIDES];
};

enum {
	MEASURE_COUNT = 7
};

/* False unless @change is of a struct, class or union in both builds. */
bool change_measures(const struct printer *printer, const struct change *change,
		     struct measure measures[MEASURE_COUNT]);

enum {
	MOST_STEPS_SHOWN = 64
};

/* Store the last steps of the path to a break, in order, and return how many. The symbol is left out. */
size_t change_abi_steps(const struct change *change, const struct abi_step *steps[MOST_STEPS_SHOWN]);
