/* Reading the text files that people write: budgets, lists of names, sources. */
#pragma once

#include "base/out.h"

/* Append the file to @bytes, unchanged. One of over 64 MiB is refused. Errors name the file. */
struct dwarves_error *text_file_read_bytes(const char *path, struct out *bytes);

/*
 * Store in *@text, to be freed, what a person meant by @bytes, however their editor saved it: UTF-8 without
 * byte order marks or no-break spaces, with '\n' for every line end. Errors name no file.
 */
struct dwarves_error *text_normalize(const void *bytes, size_t size, char **text);

/* Both of these. Errors name the file. */
struct dwarves_error *text_file_read(const char *path, char **text);
