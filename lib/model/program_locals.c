#include "model/program.h"

static const struct dwarves_location *listed_location(const struct local *local, uint64_t address)
{
	for (size_t i = 0; i < local->range_count; i++)
		if (address >= local->ranges[i].start && address < local->ranges[i].end)
			return &local->ranges[i].location;
	return NULL;
}

const struct dwarves_location *local_location(const struct dwarves_local *local, uint64_t address)
{
	static const struct dwarves_location nowhere = { DWARVES_OPTIMIZED_OUT };
	const struct local *whole = (const struct local *)local;
	const struct dwarves_location *location = listed_location(whole, address);

	if (local->kind > DWARVES_LOCAL_VARIABLE)
		return location;
	if (whole->around && !listed_location(whole->around, address))
		return NULL;
	return location ? location : &nowhere;
}
