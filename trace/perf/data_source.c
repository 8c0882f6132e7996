#include "perf/data_source.h"

#include <linux/perf_event.h>

/* In PERF_MEM_SNOOPX_, since Linux 6.1. */
#define SNOOP_PEER 2

#define REMOTE_RAM (PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2)
#define REMOTE_CACHE (PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2)

static unsigned field(uint64_t bits, unsigned shift, unsigned width)
{
	return bits >> shift & ((1U << width) - 1);
}

static enum memory_level level_of_number(unsigned number)
{
	switch (number) {
	case PERF_MEM_LVLNUM_L1:
		return LEVEL_L1;
	case PERF_MEM_LVLNUM_L2:
		return LEVEL_L2;
	case PERF_MEM_LVLNUM_L3:
	case PERF_MEM_LVLNUM_L4:
	case PERF_MEM_LVLNUM_ANY_CACHE:
		return LEVEL_L3;
	case PERF_MEM_LVLNUM_LFB:
		return LEVEL_FILL_BUFFER;
	case PERF_MEM_LVLNUM_RAM:
		return LEVEL_RAM;
	case 0:
	case PERF_MEM_LVLNUM_NA:
		return LEVEL_UNKNOWN;
	default:
		return LEVEL_OTHER;
	}
}

/* The older way, with a bit for each level. */
static enum memory_level level_of_bits(unsigned levels)
{
	if (levels & PERF_MEM_LVL_NA)
		return LEVEL_UNKNOWN;
	if (levels & PERF_MEM_LVL_L1)
		return LEVEL_L1;
	if (levels & PERF_MEM_LVL_LFB)
		return LEVEL_FILL_BUFFER;
	if (levels & PERF_MEM_LVL_L2)
		return LEVEL_L2;
	if (levels & (PERF_MEM_LVL_L3 | REMOTE_CACHE))
		return LEVEL_L3;
	if (levels & (PERF_MEM_LVL_LOC_RAM | REMOTE_RAM))
		return LEVEL_RAM;
	return levels & (PERF_MEM_LVL_IO | PERF_MEM_LVL_UNC) ? LEVEL_OTHER : LEVEL_UNKNOWN;
}

struct data_source data_source_decode(uint64_t bits)
{
	unsigned operation = field(bits, PERF_MEM_OP_SHIFT, 5), levels = field(bits, PERF_MEM_LVL_SHIFT, 14);
	/* AMD before Zen 4 says both "L3" and "remote cache" of a hit in a cache of this node. */
	bool is_in_remote_cache = (levels & REMOTE_CACHE) && !(levels & PERF_MEM_LVL_L3);
	struct data_source source = {
		.is_load = operation & PERF_MEM_OP_LOAD,
		.is_store = operation & PERF_MEM_OP_STORE,
		.is_locked = field(bits, PERF_MEM_LOCK_SHIFT, 2) & PERF_MEM_LOCK_LOCKED,
		.is_miss = (levels & PERF_MEM_LVL_MISS) && !(levels & PERF_MEM_LVL_HIT),
		.is_remote =
			field(bits, PERF_MEM_REMOTE_SHIFT, 1) || (levels & REMOTE_RAM) || is_in_remote_cache,
		.is_contended = (field(bits, PERF_MEM_SNOOP_SHIFT, 5) & PERF_MEM_SNOOP_HITM) ||
				(field(bits, PERF_MEM_SNOOPX_SHIFT, 2) & SNOOP_PEER),
		.level = level_of_number(field(bits, PERF_MEM_LVLNUM_SHIFT, 4)) ?: level_of_bits(levels),
	};

	source.is_no_access =
		operation && !(operation & PERF_MEM_OP_NA) && !source.is_load && !source.is_store;
	return source;
}
