/* The cachelines that threads contend for, each with its verdict. */
#pragma once

#include "advice/cells.h"

enum sharing_verdict {
	SHARING_TRUE,
	SHARING_FALSE,
};

/* What would end false sharing. Several may be needed. */
enum sharing_cure {
	CURE_SEPARATE_MEMBERS = 1 << 0,
	CURE_ALIGN_OBJECTS = 1 << 1, /* different objects lie in the line */
	CURE_PAD_ELEMENTS = 1 << 2,  /* the elements of one array of scalars do */
	CURE_BY_HAND = 1 << 3,	     /* the bytes are in no struct that has a name */
};

/* A cacheline, and those that are the same part of other objects of its type and have its verdict. */
struct contended_line {
	enum sharing_verdict verdict;
	uint64_t lines, samples, other_core_samples, handoffs; /* of them all */

	/* The rest is of the one with the most samples. */
	uint64_t memory, offset;
	cell_vector cells;
	const struct cell *main_cell; /* the heaviest; one that has a type is preferred */
	VECTOR(const struct thread *) threads;
	double overlap;	  /* see activity_overlap(); negative if the profile has no times */
	unsigned cures;	  /* enum sharing_cure */
	bool is_in_turns; /* its threads took turns, so it cost little in this run */
};

/* Start with its store and what it refers to. */
struct sharing {
	struct store *store;
	struct activity *activity;
	struct usages *usages;
	bool counts_turns; /* keep the lines that threads only took turns at */

	VECTOR(struct contended_line *) lines; /* the most samples first */
	uint64_t lines_in_turns;	       /* that were left out for that */
	uint64_t addressed_samples;
	uint64_t
		unexplained_samples; /* that another core's cache served, and that are in none of the lines */

	/* The accesses of sampled blocks that were not sampled themselves. */
	struct map companion_of;
	VECTOR(struct companion *) companions;
};

void sharing_add(struct sharing *sharing, const struct sample *sample, const struct heat_charge *charge);

/* After heat_finish() and usages_gather(). It also gives each usage its wishes. */
void sharing_judge(struct sharing *sharing, struct heat *heat);

void sharing_free(struct sharing *sharing);
