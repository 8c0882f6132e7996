/* The insides of a struct heat: what is counted while samples arrive. */
#pragma once

#include "heat/samples/charge.h"
#include "heat/samples/objects.h"
#include "heat/samples/touches.h"

struct bucket_key {
	const void *group;
	const struct task *task;
	uint64_t owner;
	unsigned flags;
	unsigned is_on_stack : 1,
		is_no_access : 1; /* as two bools, they would be stored apart and read as one */
};

/* The samples of one site and thread, with one kind of access to one owner's memory. */
struct bucket {
	struct bucket_key key;
	const struct heat_site *site;
	uint32_t index, owner_number;
	/* Of those without a data address. */
	uint64_t samples, period;
	struct service service;
};

/* A charge, with what its last sample had. The next mostly has the same, and then need not read the bucket.
 */
struct charged_address {
	struct charge charge;
	struct bucket_key key;
	struct bucket *bucket;
	const struct heat_site *site;
	uint32_t bucket_index, owner_number;
	uint64_t offset;	  /* 0 if there was none */
	uint64_t samples, period; /* that are yet to be added to the bucket's */
};

static inline void charged_address_settle(struct charged_address *charged)
{
	if (charged->samples) {
		charged->bucket->samples += charged->samples;
		charged->bucket->period += charged->period;
	}
	charged->samples = charged->period = 0;
}

struct touched_global {
	const struct global *global;
	struct memory_identity start;
};

/* What is kept for each binary. */
struct binary_heat {
	struct heat_code *code;		  /* NULL if its file was not found */
	struct map charges[TIMING_COUNT]; /* an address -> struct charged_address */
};

struct heat {
	struct heat_opts opts;
	struct heat_types *types;
	VECTOR(struct binary_heat *) binaries; /* by their index; NULL until needed */
	struct binary_heat unmapped;
	VECTOR(struct charged_address *) charged;
	struct arena charges;  /* by themselves, so that they lie on few pages */
	struct errand warming; /* see warm_next_binary() */
	VECTOR(struct heat_code *) cold_codes;

	/* The keys of these maps are hashes. */
	struct map sites, bucket_index, global_index;
	VECTOR(struct touched_global) globals;
	VECTOR(struct bucket *) buckets;
	struct map owners; /* an owner -> its first bucket */
	struct touches touches;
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
