/*
 * Which instruction a sample is charged to, and which address that accessed.
 *
 * A timer interrupts a stalled load only when the load has finished, so its ip is that of the next
 * instruction, and its registers are those after the load. It is charged to the instruction before, if that
 * one falls through. An exact ip is charged itself.
 */
#pragma once

#include "heat/code.h"
#include "heat/heat.h"

/* When a sample was taken, relative to the instruction at its ip. */
enum timing {
	TIMING_NEXT,	/* it has not run, and is not the cause */
	TIMING_BEFORE,	/* it is the cause, and has not run: a page fault, a probe */
	TIMING_PRECISE, /* it is the cause. The registers may be those before it or after it. */
	TIMING_ASIDE,	/* no access is the cause: a tracepoint, a return probe */
	TIMING_COUNT,
};

/* How to compute an address from a sample. */
struct recipe {
	struct memory_operand memory;
	bool is_possible;
	bool adds_bias; /* the displacement is an ELF address */
};

struct companion {
	const struct heat_access *access;
	struct recipe recipe;
	bool is_before;
};

enum {
	MOST_COMPANIONS = 16
};

/* What all samples with one ip and timing have in common. */
struct charge {
	const struct heat_access *access;
	/* Of the access as it was decoded. To read them there would miss the cache for each sample. */
	unsigned flags;
	enum heat_outcome outcome;
	struct recipe recipe;
	const struct companion *companions;
	size_t companion_count;
};

enum timing timing_of(const struct perf_sample *sample);

void charge_at(struct heat_code *code, uint64_t address, enum timing timing, bool wants_companions,
	       struct charge *out);

bool recipe_follow(const struct recipe *recipe, const struct sample *sample, uint64_t *address);

/* The data address that the event itself gave, if it is one. */
bool recorded_address(const struct sample *sample, uint64_t *address);
