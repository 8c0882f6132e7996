/* A budget as it was read from the text that docs/ci.md describes. */
#pragma once

#include "base/arena.h"
#include "base/name_list.h"
#include "base/out.h"
#include "budget/syntax.h"

struct limit {
	enum limit_kind kind;
	name_list members;
	uint64_t number;
	bool is_exact; /* == and not <= */
	size_t line;
	const char *text; /* as written */
};

static inline bool limit_allows(const struct limit *limit, uint64_t actual)
{
	return limit->is_exact ? actual == limit->number : actual <= limit->number;
}

/* "size 256, over the limit of 192" */
void out_excess(struct out *out, const struct limit *limit, uint64_t actual);

struct budget_rule {
	enum subject subject;
	name_list patterns, exceptions;
	VECTOR(struct limit) limits;
	bool is_optional;
	bool is_for_each; /* of the totals that match, and not for their sum */
	size_t line;
	const char *text;
	const char *names_text; /* the end of that; NULL for the program */
};

struct dwarves_budget {
	const char *name;
	char *text;		 /* cut into lines */
	uint64_t cacheline_size; /* 0 if it does not say */
	VECTOR(struct budget_rule) rules;
	VECTOR(struct dwarves_budget_mistake) mistakes;
	struct arena strings;
};

/* Takes over @text, which text_normalize() has made. It fails only for lack of memory. */
struct dwarves_error *budget_parse(const char *name, char *text, struct dwarves_budget **out);

/* Whether any rule is about the program, or its sections, files or symbols. */
bool budget_has_totals(const struct dwarves_budget *budget);

void budget_free(struct dwarves_budget *budget);
