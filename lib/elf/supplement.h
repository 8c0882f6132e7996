/*
 * The file into which dwz moves what several files share. libdwfl 0.188 does not know .debug_sup, passes
 * over a missing file in silence, and follows an absolute link only from the root.
 */
#pragma once

#include "elf/backing.h"

/* Set backing->file.supplement if the file names one. Its own sections are loaded. */
struct dwarves_error *supplement_open(struct debug_backing *backing, const struct debug_open_opts *opts);
