/* The samples of a profile, added up by the keys of a report. Every sample is in exactly one item. */
#pragma once

#include "callers.h"
#include "heat/heat.h"
#include "input.h"

enum sort_key {
	KEY_TYPE,
	KEY_MEMBER,
	KEY_INSTRUCTION,
	KEY_LINE,
	KEY_SYMBOL,
	KEY_DSO,
	KEY_COMM,
	SORT_KEY_COUNT
};

/* What no key asks for is zero. Pointers are identities, so that two of these compare by their bytes. */
struct item_key {
	const struct perf_event *event;
	const char *comm;
	const char *dso;
	const char *symbol;
	const char *file;
	uint64_t line;
	uint64_t address;
	const struct binary *binary; /* that has the address */
	const struct heat_type *type;
	const struct heat_member *member;
	const char *variable; /* that is in no struct */
	uint8_t outcome;      /* enum heat_outcome */
	uint8_t reason;	      /* enum heat_reason */
	bool has_address;     /* otherwise `address` is an offset in the file, or the address at run time */
	uint8_t unused[5];
};

struct item {
	struct item_key key;
	size_t number;
	uint64_t samples, period;
	uint64_t reads, writes; /* samples; one may be both */
	uint64_t offset;	/* the lowest that was accessed */
	uint64_t symbol_offset; /* of key.address */
	uint64_t latency, latency_samples;
	uint64_t levels[HEAT_LEVEL_COUNT];
	path_list callers;
};

/* Where the samples of an event went. */
struct account {
	uint64_t outcomes[HEAT_NO_ACCESS + 1];
	uint64_t reasons[HEAT_REASON_COUNT];
};

/* Set the first two fields, and leave the rest zero. */
struct tally {
	unsigned keys; /* a bit for each enum sort_key */
	bool wants_callers;

	VECTOR(struct item *) items; /* by event, and then the heaviest first */
	struct account *accounts;    /* by the index of the event */
	struct heat *heat;	     /* NULL unless a key needs to know what was accessed */
	struct call_paths paths;

	struct arena arena;
	struct map groups, places, items_by_key, strings;
	VECTOR(struct place *) place_list;
};

static inline bool tally_has_key(const struct tally *tally, enum sort_key key)
{
	return tally->keys >> key & 1;
}

/* Read all the samples. This exits on failure. */
void tally_read(struct tally *tally, struct input *input);
void tally_free(struct tally *tally);
