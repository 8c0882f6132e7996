/* The two HTML pages. See dwarves_types_print_html() and dwarves_diff_print_html(). */
#pragma once

#include "dwarves.h"

struct dwarves_error *page_of_types(const struct dwarves_model *model,
				    const struct dwarves_type *const *types, size_t count,
				    const struct dwarves_page_opts *opts, FILE *stream);
struct dwarves_error *page_of_changes(const struct dwarves_diff *diff, const struct dwarves_page_opts *opts,
				      FILE *stream);
