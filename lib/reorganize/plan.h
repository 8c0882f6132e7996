/* A plan for reorganizing a struct, from the inside. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/vector.h"
#include "layout/layout.h"

/* A sixteenth of a cacheline for each use, or four moves. The search is no more exact than that. */
#define GOAL_COST_SLACK 4096

struct plan {
	struct dwarves_plan info; /* first, so that the public pointer is ours too */
	struct arena arena;
	VECTOR(struct dwarves_step) steps;
	const uint32_t
		*order; /* the data members of the result, by their old indexes; may be NULL if none moves */
	uint32_t line_alignment; /* what it aligns members, or else the struct, to; 0 if it aligns nothing */
	VECTOR(const struct dwarves_member *) aligned;
	const struct dwarves_goal_outcome *outcomes;
	size_t outcome_count;
	uint64_t goal_cost; /* to compare plans for the same goals by: see search/locality_cost.h */
	VECTOR(const char *) notes;
	const struct member *crossed_fence;
	bool last_array_costs; /* an order would be smaller if a last array of one element could move */
	struct map holders;    /* each type that was asked about -> what it becomes */
	const struct dwarves_type
		*named_by; /* what the caller asked about: the original, or a typedef of it */
};

/* One that leaves @type, or the struct that it is a typedef of, as it is. NULL without memory. */
struct plan *plan_new(const struct dwarves_type *type);

/* Accepts NULL. */
void plan_free(struct dwarves_plan *info);

static inline bool plan_changes(const struct plan *plan)
{
	return plan->steps.count || plan->line_alignment;
}

/* What to show a plan under: the struct if it has a name, or else the typedef that was asked about. */
static inline const struct dwarves_type *plan_subject(const struct plan *plan)
{
	const struct dwarves_type *original = plan->info.original;

	return original->layout && original->key.name ? original : plan->named_by;
}

/* The data members of a struct in some order, with their types as they are or narrowed. */
struct arrangement {
	const struct dwarves_type *original;
	struct member *members; /* in the original order */
	uint32_t *order;
	uint32_t count;
	uint32_t alignment; /* that the struct as a whole is given, or 0 */
};

/* The members of @original as they are, in memory of @arena. False without memory. */
bool arrangement_start(struct arrangement *arrangement, const struct dwarves_type *original,
		       struct arena *arena);

/* Give a bit-field another type. */
void arrangement_retype(struct arrangement *arrangement, uint32_t index, const struct dwarves_type *type);

/* As `_Alignas(alignment)` before the member does. */
void arrangement_align(struct arrangement *arrangement, uint32_t index, uint32_t alignment);

/* The struct that the compiler would make of @arrangement, analyzed; NULL without memory. */
struct dwarves_type *arrangement_build(const struct arrangement *arrangement, struct arena *arena);

/* Call @visit with the struct as it is after each step of @plan. */
struct dwarves_error *plan_replay(const struct plan *plan,
				  void (*visit)(void *context, const struct dwarves_step *,
						const struct dwarves_type *),
				  void *context);

/* The index among the data members of @type of @member, which is one of them. */
static inline uint32_t data_index(const struct dwarves_type *type, const struct dwarves_member *member)
{
	return (const struct member *)member - type->layout->members - type->layout->first_data;
}
