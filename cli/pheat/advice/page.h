/* --html: one page with the layouts, the sharing and the advice, whichever subcommand asks for it. */
#pragma once

#include "analysis.h"

/* It also tells the problems of the analysis. Exits on failure. */
void page_write(struct analysis *analysis, const struct repack_opts *opts);

/* All of a subcommand that only reports: the page with --html, and otherwise @print. Returns the status. */
int show_as_page_or_text(const struct argp *argp, int argc, char **argv, void (*print)(struct analysis *));
