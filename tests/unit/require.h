/* For programs that compare us with libdw, DIE by DIE: the first difference ends them, and says where. */
#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "dwarves.h"

static const char *path;
static uint64_t die_offset;

#define REQUIRE(condition) require(condition, #condition)

static inline void require(bool holds, const char *what)
{
	if (holds)
		return;
	fprintf(stderr, "%s: DIE at %#" PRIx64 ": not %s\n", path, die_offset, what);
	exit(EXIT_FAILURE);
}

static inline void require_success(struct dwarves_error *error)
{
	require(!error, error ? dwarves_error_message(error) : "");
}
