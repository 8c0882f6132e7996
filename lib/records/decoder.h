/* Printing binary data as records. See dwarves_prettify(). */
#pragma once

#include "dwarves.h"

struct dwarves_error *records_print(const struct dwarves_model *model,
				    const struct dwarves_prettify_opts *opts, FILE *data, FILE *stream);
