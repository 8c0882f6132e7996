/* A plan for reorganizing a struct, from the inside. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/vector.h"
#include "layout/layout.h"

struct plan {
	struct dwarves_plan info; /* first, so that the public pointer is ours too */
	struct arena arena;
	VECTOR(struct dwarves_step) steps;
	const uint32_t *order; /* the data members of the result, by their old indexes; NULL without steps */
	VECTOR(const char *) notes;
	const struct member *crossed_fence;
	bool last_array_costs; /* an order would be smaller if a last array of one element could move */
	struct map holders;    /* each type that was asked about -> what it becomes */
	const struct dwarves_type
		*named_by; /* what the caller asked about: the original, or a typedef of it */
};

/* Accepts NULL. */
void plan_free(struct dwarves_plan *info);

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
};

/* The members of @original as they are, in memory of @arena. False without memory. */
bool arrangement_start(struct arrangement *arrangement, const struct dwarves_type *original,
		       struct arena *arena);

/* Give a bit-field another type. */
void arrangement_retype(struct arrangement *arrangement, uint32_t index, const struct dwarves_type *type);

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
