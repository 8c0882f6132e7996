#include "ring_size.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "command.h"

size_t parse_ring_size(struct argp_state *state, const char *text, size_t largest)
{
	static const char units[] = "BKMG";
	char *end;
	uint64_t count = strtoull(text, &end, 10);
	const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
	size_t size = sysconf(_SC_PAGESIZE);
	uint64_t unit_size = unit ? UINT64_C(1) << 10 * (unit - units) : size;

	if (!isdigit((unsigned char)*text) || (*end && (!unit || end[1])) || !count ||
	    count > largest / unit_size)
		usage_error(state, "--mmap_pages takes a number of pages, or a size of up to %zuM, not '%s'",
			    largest >> 20, text);
	while (size < count * unit_size)
		size *= 2;
	return size;
}
