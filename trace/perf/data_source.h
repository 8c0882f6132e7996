/* What a PMU says of a sampled access: perf_sample.data_source, decoded. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum memory_level {
	LEVEL_UNKNOWN,
	LEVEL_L1,
	LEVEL_FILL_BUFFER,
	LEVEL_L2,
	LEVEL_L3, /* or any cache beyond it */
	LEVEL_RAM,
	LEVEL_OTHER, /* I/O, uncached or persistent memory */
};

/* All zero for a timer's sample. */
struct data_source {
	bool is_load, is_store;
	bool is_no_access; /* the PMU saw a prefetch or the fetch of an instruction */
	bool is_locked;
	bool is_miss;	   /* at `level`, and it is not known where the data came from */
	bool is_remote;	   /* from another node */
	bool is_contended; /* another core's cache had the line: HITM, or a peer snoop on Arm */
	enum memory_level level;
};

struct data_source data_source_decode(uint64_t bits);
