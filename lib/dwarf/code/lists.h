/* Addresses, range lists and location lists, in every version of DWARF and in split units. */
#pragma once

#include "dwarf/types/reader.h"

/* Where a unit's addresses and lists are. */
struct unit_lists {
	struct unit_format format;
	bool is_split;
	bool has_addresses; /* all but a split unit that is read without its skeleton */
	uint64_t base_address;
	struct span addresses, ranges, locations; /* each from where this unit's offsets count */
	uint64_t range_index, location_index;	  /* where the tables of offsets start in those */
	struct span split_ranges;		  /* of a skeleton: what its other half may use */
};

/* @skeleton is NULL unless @view is the split half of that unit. */
void lists_open(struct unit_lists *lists, const struct view *view, const struct unit_lists *skeleton);

/* The address that @value is or indexes. False if there is none. */
bool lists_address(const struct unit_lists *lists, struct value value, uint64_t *address);

/* A walk over a list. After its end, cursor.overrun tells whether it was damaged. */
struct list_walk {
	const struct unit_lists *lists;
	struct cursor cursor;
	bool has_expressions;
	bool has_views;
	struct cursor views; /* gcc's pairs, one for each item, unless the list itself has them */
	uint64_t base;
	/* The current item: */
	uint64_t start, end;
	uint32_t start_view, end_view;
	struct span expression;
};

struct list_walk lists_walk_ranges(const struct unit_lists *lists, struct value list);
struct list_walk lists_walk_locations(const struct unit_lists *lists, struct value list);

/* @views is the DW_AT_GNU_locviews that goes with the list, and may be absent. */
void list_walk_add_views(struct list_walk *walk, struct value views);

/* Step to the next item, which may be empty. False at the end. */
bool list_next(struct list_walk *walk);
