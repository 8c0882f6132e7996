/*
 * From a profile to what should change in its structs:
 *
 *	activity.c	when each thread ran, and how often each cacheline changed hands
 *	usage.c		each struct's samples, and the members that the same code touches
 *	sharing.c	the contended lines, from the cells (cells.c) of each
 *	wishes.c	what their verdicts ask of which struct
 *	repack.c	all that as goals for the reorganizer, and what its plan is worth
 */
#pragma once

#include "advice/repack.h"
#include "advice/sharing.h"

struct advice {
	struct store store;
	struct heat *heat;
	struct activity activity;
	struct usages usages;
	struct sharing sharing;
};

struct advice_opts {
	uint64_t line_size; /* a power of two */
	bool counts_turns;  /* see struct sharing */
};

/* The profile that the samples come from must outlive it. */
struct dwarves_error *advice_new(const struct advice_opts *opts, struct advice **out);

/* Accepts NULL. */
void advice_free(struct advice *advice);

/* In the order of time. */
struct dwarves_error *advice_add(struct advice *advice, const struct sample *sample);

/* Afterwards the usages and the sharing can be read. */
struct dwarves_error *advice_finish(struct advice *advice);
