/*
 * Waiver files, which accept breaks of the ABI that a maintainer knows of:
 *
 *	dwarves-waivers 1
 *
 *	type session
 *	symbol legacy_*
 *		reason Private since 2.0.
 *
 * A reason is for all the patterns since the previous one. docs/codiff.md has the whole format.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"
#include "dwarves_abi.h"

struct waiver {
	struct dwarves_waiver info;
	bool is_for_symbols; /* otherwise for types */
};

struct dwarves_waivers {
	VECTOR(struct waiver) all;
	struct arena arena;
};

/* See dwarves_waivers_add(). */
struct dwarves_error *waivers_parse(struct dwarves_waivers *waivers, const char *file, const char *text);

/*
 * Whether @pattern matches all of @name. Spaces do not count, `?` is any character and `*` any text. But a
 * star that C++ would read as a pointer or an operator is itself: `f(char *)` does not match `f(char, int)`.
 */
bool waiver_pattern_matches(const char *pattern, const char *name);
