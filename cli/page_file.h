/* The file that --html names. */
#pragma once

#include <argp.h>

#include "base/out.h"

/* A usage error if the argument of --html is plainly not meant to be overwritten. Returns @path. */
const char *page_file_check(struct argp_state *state, const char *path);

/* A page on its way to a file, or to standard output if the path is "-". */
struct page_file {
	FILE *stream;
	struct out text;
};

/* Returns the stream to print the page to. @file must not move afterwards. */
FILE *page_file_start(struct page_file *file);

/* Put the page in place whole, or leave what was there and exit. */
void page_file_finish(struct page_file *file, const char *path);
