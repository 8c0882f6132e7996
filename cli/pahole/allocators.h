/* --allocator: the size class of each type. */
#pragma once

#include "dwarves_query.h"
#include "pahole/reports.h"

struct allocator {
	const char *name; /* as --top marks it, and in its JSON */
	enum dwarves_allocator kind;
};

extern const struct argp allocator_argp;
extern const struct report_kind allocator_report;

/* The two that --top marks unless one is chosen. */
extern const struct allocator usual_allocators[2];

/* The class of an object of @type, were it @size bytes long. False if that is not known. */
bool allocator_class(const struct allocator *allocator, const struct dwarves_type *type, uint64_t size,
		     struct dwarves_size_class *out);
