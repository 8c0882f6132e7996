/* The kinds of change that can make the exit status 2. A set of gates is a bit mask. */
#pragma once

#include <argp.h>

#include "base/out.h"
#include "dwarves.h"

enum gate {
	GATE_ANY = 1 << 0,
	GATE_GROWTH = 1 << 1,
	GATE_CODE = 1 << 2,
	GATE_HOLES = 1 << 3,
	GATE_ABI = 1 << 4,
	GATE_UNCHECKED = 1 << 5,
	GATE_SIZE = 1 << 6, /* of the totals, and not of a diff */
};

/* The gates that @list names; a usage error if it names none, or something else. */
unsigned gates_parse(struct argp_state *state, const char *list);

unsigned gates_tripped(const struct dwarves_diff *diff);

/* Say on standard error what tripped each of these gates. */
void gates_explain(const struct dwarves_diff *diff, unsigned tripped);

/* The member "tripped" of the JSON document. */
void gates_json(struct out *out, unsigned tripped);

/* Names for a remark: the first few, and how many there are. */
struct name_tally {
	struct out names;
	size_t count;
};

void name_tally_add(struct name_tally *tally, const char *name);

/* Say the names between two texts, if there are any, and free them. */
void name_tally_tell(struct name_tally *tally, const char *gate, const char *before, const char *after);
