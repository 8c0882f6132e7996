/* A struct's layout with the heat of each member, as it is or as a plan would make it. */
#pragma once

#include "analysis.h"

struct heat_map {
	const struct analysis *analysis;
	const struct usage *usage;
	const struct dwarves_plan *plan; /* NULL for the present layout */
	bool is_for_page;
};

/* Where the bytes at @offset of the member at @index come to lie. */
uint64_t heat_map_offset(const struct heat_map *map, size_t index, uint64_t offset);

void heat_map_print(struct out *out, const struct heat_map *map);
void heat_map_json(struct out *out, const char *key, const struct heat_map *map);
