/* The insides of a struct heat: what is counted while samples arrive. */
#pragma once

#include "heat/samples/charge.h"
#include "heat/samples/objects.h"

/* What a PMU has said of some samples. */
struct service {
	uint64_t latency, latency_samples;
	uint64_t levels[HEAT_LEVEL_COUNT];
};

/* The samples of one site and thread, with one kind of access to one owner's memory. */
struct bucket {
	const struct heat_site *site;
	const struct task *task;
	uint64_t owner;
	uint32_t index;
	unsigned flags;
	bool is_on_stack, is_no_access;
	/* Of those without a data address. */
	uint64_t samples, period;
	struct service service;
};

/* The samples of a bucket at one address. There may be millions, so it is small. */
struct touch {
	uint64_t offset;
	struct lifetime time;
	union {
		uint64_t period;
		uint64_t object; /* once it is in a row */
	};
	uint32_t samples, bucket;
	union {
		uint32_t owner_rank; /* while they are sorted */
		uint32_t row;
	};
	uint32_t service; /* one more than its index in heat.services, or 0 */
};

/* With the hash at hand, neither a search nor a rebuild reads the touches that it passes. */
struct touch_slot {
	uint32_t hash;
	uint32_t number; /* one more than an index; 0 if the slot is empty */
};

struct touched_global {
	const struct global *global;
	struct memory_identity start;
};

/* What is kept for each binary. */
struct binary_heat {
	struct heat_code *code;		  /* NULL if its file was not found */
	struct map charges[TIMING_COUNT]; /* an address -> struct charge */
};

struct heat {
	struct heat_opts opts;
	struct heat_types *types;
	VECTOR(struct binary_heat *) binaries; /* by their index; NULL until needed */
	struct binary_heat unmapped;

	/* The keys of these maps are hashes. */
	struct map sites, bucket_index, global_index;
	VECTOR(struct touched_global) globals;
	VECTOR(struct bucket *) buckets;
	VECTOR(struct touch) touches;
	VECTOR(struct service) services;
	struct touch_slot *touch_index; /* a hash table, at most two thirds full */
	size_t touch_slots;
	struct heat_companion companions[MOST_COMPANIONS];

	struct objects objects;
	VECTOR(struct heat_row *) rows;
	bool is_finished;
};

static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	hash = (hash ^ hash >> 32) * 0xbf58476d1ce4e5b9;
	return hash ^ hash >> 29;
}
