/* From the usage of a struct to goals for the reorganizer, and from its plan to advice. */
#pragma once

#include "advice/usage.h"

struct repack_opts {
	uint64_t line_size;
	bool keeps_cachelines;
	bool forbids_growth;
	const char *const *pins; /* names of members, in whichever struct has them */
	size_t pin_count;
};

/* The goals for one copy of a struct. It must not move. */
struct goals {
	struct dwarves_locality_opts locality;
	struct dwarves_reorganize_opts common;
	struct dwarves_constraint pins;
	VECTOR(struct dwarves_goal) list;
	size_t affinities; /* the first so many are those of the usage. The goal for all hot bytes follows. */
	bool has_hot_goal;
};

/* @type is that of @usage, or has the same layout_key(). NULL on failure. */
struct goals *goals_make(struct store *store, const struct usage *usage, const struct dwarves_type *type,
			 const struct repack_opts *opts);

/* Why a plan is or is not advised. */
enum repack_outcome {
	REPACK_ADVISED,
	REPACK_REFUSED, /* see the plan */
	REPACK_NOT_HOT,
	REPACK_NO_GAIN,
	REPACK_TRUE_SHARING,
	REPACK_NO_CURE, /* there is false sharing, which no order ends */
};

/* What a plan would change. */
struct repack {
	const struct usage *usage;
	const struct goals *goals;
	const struct dwarves_plan *plan;
	enum repack_outcome outcome;
	struct dwarves_goal_outcome lines_per_use; /* the mean over the hot code */
	struct dwarves_goal_outcome hot_lines;
	size_t false_pairs, parted_pairs; /* of cells, or of objects */
	bool has_few_objects;		  /* so few were used that they stay in the cache anyway */
	/* The power of two that objects from the heap were seen at, if the plan asks for more; else 0. */
	uint64_t defeating_alignment;
};

/* Weigh @plan, which was made for @goals. Both must outlive the result. */
struct repack repack_weigh(const struct usage *usage, const struct goals *goals,
			   const struct dwarves_plan *plan);

/* Whether a struct is worth a search although nobody asked for it. */
bool repack_is_worth_trying(const struct usage *usage, uint64_t profile_samples);

/* Whether its advice is worth giving unasked. */
bool repack_is_worth_telling(const struct repack *repack);

/* Whether @holder was seen to hold @part, at any depth. */
bool usage_holds(const struct usage *holder, const struct usage *part);

/* Whether it is the struct to change, to end some false sharing. */
bool usage_wishes_to_part(const struct usage *usage);
