/* Deciding which thing of the old build is which of the new. */
#pragma once

#include "diff/differ.h"

struct candidate {
	uint64_t key;	      /* of its qualified name */
	uint64_t fingerprint; /* equal if there would be nothing to report */
	uint64_t signature;   /* tells namesakes apart, and outlasts most changes */
	uint64_t unit;
	const void *item;
	enum side side;
	uint32_t order; /* the rest is pairing's own */
	uint64_t tag;
	bool is_taken;
};

struct pairing {
	struct differ *differ;
	VECTOR(struct candidate) candidates;
	/* Called for each pair, and with NULL on one side for what has no partner. */
	void (*compare)(struct differ *differ, const void *old, const void *new);
	/* Candidates of one fingerprint are one thing that several units define, as types are. */
	bool are_shared;
};

void pairing_add(struct pairing *pairing, struct candidate candidate);

/* Pair the candidates, and free them. */
void pairing_run(struct pairing *pairing);
