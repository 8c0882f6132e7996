/* The allocated bytes of two builds, side by side. */
#pragma once

#include "base/out.h"
#include "base/vector.h"
#include "dwarves_totals.h"

/* The bytes of one section, file or symbol in the old and the new build. */
struct total_change {
	const char *name;    /* NULL for the bytes that have no file, or no symbol */
	const char *section; /* of the latter */
	uint64_t sizes[2];
};

typedef VECTOR(struct total_change) total_changes;

struct totals {
	struct dwarves_totals *builds[2];
	total_changes changes[DWARVES_BY_SYMBOL + 1]; /* by enum dwarves_totals_key; the largest first */
};

/* Fill the zeroed @totals. */
void totals_compare(struct totals *totals, struct dwarves_model *const models[2]);
void totals_free(struct totals *totals);

/* Whether the new build takes more RAM, more flash or more bytes in all. */
bool totals_grew(const struct totals *totals);

void totals_print(const struct totals *totals);

/* The member "totals" of the JSON document. */
void totals_json(struct out *out, const struct totals *totals);

/* Say on standard error what had to be guessed about the builds at @paths. */
void totals_remark_on_guesses(const struct totals *totals, const char *const paths[2]);

/* Say what tripped the size gate. */
void totals_explain(const struct totals *totals);
