/* A budget as it was read from the text that docs/ci.md describes. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/name_list.h"
#include "budget/syntax.h"

struct limit {
	enum limit_kind kind;
	name_list members;
	uint64_t number;
	bool is_exact; /* == and not <= */
	size_t line;
	const char *text; /* as written */
};

struct budget_rule {
	name_list patterns, exceptions;
	VECTOR(struct limit) limits;
	bool is_optional;
	size_t line;
	const char *text;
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
void budget_free(struct dwarves_budget *budget);
