/* Filters for names: globs joined by `!`, `&`, `|` and brackets, as in "(tcp_* | udp_*) & !*6*". */
#pragma once

#include "base/arena.h"
#include "base/error.h"

struct name_filter;

/* The filter lives in @arena. */
struct dwarves_error *name_filter_parse(const char *text, struct arena *arena,
					const struct name_filter **out);

typedef bool glob_test(const char *glob, const void *subject);

/* A NULL @test takes @subject for a name, and each glob for one that must match all of it. */
bool name_filter_accepts(const struct name_filter *filter, glob_test *test, const void *subject);
