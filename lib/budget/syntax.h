/* The kinds of limit that a budget can state, and how each is written. */
#pragma once

#include "dwarves_budget.h"

/* The first line of every budget is these two. */
#define BUDGET_HEADING "dwarves-budget"
#define BUDGET_VERSION 1

#define LARGEST_CACHELINE_SIZE (1 << 30)

enum limit_kind {
	LIMIT_SIZE,
	LIMIT_CACHELINES,
	LIMIT_HOLES,
	LIMIT_HOLE_BYTES,
	LIMIT_BIT_HOLES,
	LIMIT_PADDING,
	LIMIT_OFFSET,
	LIMIT_BIT_OFFSET,
	LIMIT_NO_PADDING,
	LIMIT_SAME_CACHELINE,
	LIMIT_DIFFERENT_CACHELINES,
	LIMIT_RAM,
	LIMIT_FLASH,
	LIMIT_UNMATCHED, /* implied by every rule, so it is the first that has no line of its own */
	LIMIT_KINDS,
};

/* What a rule is about. All but the first are totals. */
enum subject {
	SUBJECT_TYPE,
	SUBJECT_PROGRAM,
	SUBJECT_SECTION,
	SUBJECT_FILE,
	SUBJECT_SYMBOL,
	SUBJECT_KINDS,
};

struct subject_syntax {
	const char *word;
	const char *example;
};

extern const struct subject_syntax subject_syntax[SUBJECT_KINDS];

enum limit_members {
	NO_MEMBER,
	ONE_MEMBER,
	SEVERAL_MEMBERS,
};

struct limit_syntax {
	struct dwarves_limit_kind kind;
	const char *example;
	enum limit_members members;
	bool has_number;
};

extern const struct limit_syntax limit_syntax[LIMIT_KINDS];

static inline const char *limit_word(enum limit_kind kind)
{
	return limit_syntax[kind].kind.word;
}

static inline bool limit_suits(enum limit_kind kind, enum subject subject)
{
	bool is_for_totals = kind == LIMIT_RAM || kind == LIMIT_FLASH;

	return kind == LIMIT_SIZE || is_for_totals == (subject != SUBJECT_TYPE);
}

/* Where the comment in @line starts, or its end. */
const char *budget_comment(const char *line);
