/* A layout budget: limits on types, read from the text that docs/ci.md describes. */
#pragma once

#include "base/out.h"
#include "lookup.h"
#include "names.h"

/* The first line of every budget is these two. */
#define BUDGET_HEADING "dwarves-budget"
#define BUDGET_VERSION 1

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
	LIMIT_KINDS,
};

/* How a kind of limit is written. */
struct limit_syntax {
	const char *word;
	unsigned members; /* 0, 1, or 2 for two and more */
	bool has_number;
	const char *example;
	const char *meaning;
};

extern const struct limit_syntax limit_syntax[LIMIT_KINDS];

struct limit {
	enum limit_kind kind;
	name_list members;
	uint64_t number;
	bool is_exact; /* == and not <= */
	size_t line;
	const char *text; /* as written */
};

struct rule {
	name_list patterns, exceptions;
	VECTOR(struct limit) limits;
	bool is_optional;
	size_t line;
};

struct budget {
	const char *path;
	char *text;
	uint64_t cacheline_size; /* 0 if it does not say */
	VECTOR(struct rule) rules;
};

/* Complains of every mistake, with its line, and returns false if there was one. Free it either way. */
bool budget_read(struct budget *budget, const char *path);
void budget_free(struct budget *budget);

/* Where the comment in @line starts, or its end. */
const char *budget_comment(const char *line);

/* ---- In budget_match.c ---- */

bool pattern_is_glob(const char *pattern);

/* The defined types that @pattern stands for, each body once. A glob chooses among @candidates. */
type_vector pattern_match(const char *pattern, const struct dwarves_model *model,
			  const type_vector *candidates);

/* ---- In budget_write.c ---- */

struct run;

/* Print a budget that the selected types just meet. */
void budget_write(struct run *run);
