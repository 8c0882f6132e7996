/*
 * The state in a record. A copy costs the probe far more than its length does, so it takes a few large ranges
 * of the object, and the members are picked out here.
 */
#pragma once

#include "methods/plan.h"
#include "methods/record/tables.h"

struct state_layout {
	const struct probe_plan *plan;
	size_t size;	   /* a multiple of 8 */
	uint64_t *offsets; /* of each of the plan's fields, in bits */
	uint64_t *mask;	   /* the bits that belong to fields */
};

/* Also fills in the ranges, the lists and the record's size in @settings. The plan's arena owns the layout.
 */
struct dwarves_error *state_lay_out(struct state_layout *layout, struct probe_plan *plan,
				    struct record_settings *settings);

/* The number of the field at @index. A signed one is extended, and a float comes as its bits. */
uint64_t state_value(const struct state_layout *layout, const uint8_t *state, size_t index);

/* The same as a quantity. A long double holds every 64-bit integer, on both our machines. */
long double state_quantity(const struct state_layout *layout, const uint8_t *state, size_t index);

/* False if a field differs; the bytes between fields do not count. */
bool states_are_equal(const struct state_layout *layout, const uint8_t *one, const uint8_t *other);
