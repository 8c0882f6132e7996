#pragma once

#include "options.h"

/* Trace, to text or to a file. Returns the exit status of the command, or 0. */
int trace_live(const struct options *options);

/* -i */
void print_file(struct options *options);
