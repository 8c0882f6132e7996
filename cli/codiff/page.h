/* --html. */
#pragma once

#include "codiff/options.h"

void write_page(const struct options *options, const struct dwarves_diff *diff);
