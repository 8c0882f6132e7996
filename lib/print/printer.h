/* The state that all renderers share while they print one thing. */
#pragma once

#include "base/map.h"
#include "base/out.h"
#include "model/type.h"

struct printer {
	struct out out;
	struct dwarves_print_opts opts;
	uint64_t steps;
	unsigned depth;
	bool too_large;
	struct map expanded; /* the types whose pointers were followed, so that each is followed once */
};

void printer_start(struct printer *printer, const struct dwarves_print_opts *opts, FILE *stream);

/* Flush and free. @subject is what an error names; it may be NULL. */
struct dwarves_error *printer_finish(struct printer *printer, const struct dwarves_type *subject);

static inline bool printer_wants(const struct printer *printer, enum dwarves_print_flag flags)
{
	return printer->opts.flags & flags;
}

/*
 * Count one piece of work; false when printing must stop. A type is a graph, and spelling it out as a tree
 * can take exponential space.
 */
bool printer_step(struct printer *printer);

/* Start the count anew, for the next of several layouts. */
void printer_next_layout(struct printer *printer);

/* How many cachelines @size bytes take. */
static inline uint64_t printer_cachelines(const struct printer *printer, uint64_t size)
{
	return divide_up(size, printer->opts.cacheline_size);
}
