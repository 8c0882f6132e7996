/*
 * Budgets: limits on a program's types and bytes, kept in a text file and checked against each build.
 *
 *	dwarves-budget 1
 *	type ring
 *		size <= 192
 *		different_cachelines head, tail
 *	program
 *		ram <= 2 KiB
 *
 * The manual's page on use in CI describes the format. A budget and a verdict never change once they
 * are made, so any thread may read them.
 */
#ifndef DWARVES_BUDGET_H
#define DWARVES_BUDGET_H

#include "dwarves.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Reading ---- */

struct dwarves_budget;

/**
 * Read a budget from a file, or from @size bytes that messages will call @name.
 *
 * These fail only if there is no text to read. Mistakes in the text are kept in the budget, so that a user
 * can be told of them all at once; dwarves_budget_check() refuses such a budget.
 */
DWARVES_API struct dwarves_error *dwarves_budget_read(const char *path, struct dwarves_budget **out);
DWARVES_API struct dwarves_error *dwarves_budget_parse(const char *name, const void *text, size_t size,
						       struct dwarves_budget **out);

/** Accepts NULL. */
DWARVES_API void dwarves_budget_free(struct dwarves_budget *budget);

struct dwarves_budget_mistake {
	const char *message; /**< one line, without the file and the line number */
	size_t line;	     /**< counted from 1 */
};

DWARVES_API size_t dwarves_budget_mistake_count(const struct dwarves_budget *budget);

/** NULL past the last. */
DWARVES_API const struct dwarves_budget_mistake *dwarves_budget_mistake(const struct dwarves_budget *budget,
									size_t index);

/** The parts, of enum dwarves_load_part, to load a model with that is to be held to @budget. */
DWARVES_API unsigned dwarves_budget_needs(const struct dwarves_budget *budget);

/** The size that the budget states, or 0. */
DWARVES_API uint64_t dwarves_budget_cacheline_size(const struct dwarves_budget *budget);

/* ---- Kinds of limit ---- */

/** The word for a name in a budget that matches nothing. It is a kind of limit too. */
#define DWARVES_LIMIT_UNMATCHED "unmatched"

struct dwarves_limit_kind {
	const char *word;	 /**< "size", "no_padding": as in a budget. More may be added. */
	const char *title;	 /**< a few words */
	const char *description; /**< a sentence on what is demanded */
	const char *cure;	 /**< and one on what to do if it is not met */
};

DWARVES_API size_t dwarves_limit_kind_count(void);

/** NULL past the last. */
DWARVES_API const struct dwarves_limit_kind *dwarves_limit_kind(size_t index);

/* ---- Checking and writing ---- */

/** What dwarves_budget_write() adds. */
enum dwarves_budget_flag {
	DWARVES_BUDGET_OFFSETS = 1 << 0, /**< each member's offset, and no_padding where that holds */
	DWARVES_BUDGET_TOTALS = 1 << 1, /**< RAM, flash and each section's size; needs DWARVES_LOAD_SYMBOLS */
};

struct dwarves_budget_opts {
	size_t size;
	/**
	 * The types that globs choose among, or that a budget is written for. NULL for every struct, class
	 * and union that has a name, or a typedef in place of one, outside functions.
	 */
	const struct dwarves_type *const *types;
	size_t type_count;
	uint64_t cacheline_size; /**< 0 for 64. A budget that states one overrides it. */
	uint64_t flags;		 /**< enum dwarves_budget_flag */
};

/** What a check found. It must outlive neither the budget nor the model. */
struct dwarves_verdict;

/** A limit that is broken, or that could not be checked. */
struct dwarves_violation {
	const struct dwarves_limit_kind *kind;
	const char *subject; /**< the word of the rule: "type", "program", "section", "file" or "symbol" */
	/** A qualified name. For what matched nothing, or several totals together, the text of the budget. */
	const char *name;
	const char *message;		 /**< "'ring' has size 256, over the limit of 192" */
	const struct dwarves_type *type; /**< NULL if it is about none */
	const char *file;		 /**< where the type or symbol is defined; NULL if unknown */
	uint64_t line;
	const char *budget_text; /**< the line of the budget, without its comment */
	size_t budget_line;
	uint64_t actual, allowed; /**< the program's number and the budget's, where there is one */
	bool has_actual, has_allowed;
};

/**
 * Hold @model to @budget. A broken limit is no failure of this call, but a violation in the verdict.
 */
DWARVES_API struct dwarves_error *dwarves_budget_check(const struct dwarves_budget *budget,
						       const struct dwarves_model *model,
						       const struct dwarves_budget_opts *opts,
						       struct dwarves_verdict **out);

/** Accepts NULL. */
DWARVES_API void dwarves_verdict_free(struct dwarves_verdict *verdict);

/** How many distinct types were held to some limit. */
DWARVES_API size_t dwarves_verdict_type_count(const struct dwarves_verdict *verdict);

/** Likewise totals. Those that a rule adds up count as one. */
DWARVES_API size_t dwarves_verdict_total_count(const struct dwarves_verdict *verdict);

/** What had to be guessed or could not be counted, a line each; NULL past the last. */
DWARVES_API const char *dwarves_verdict_remark(const struct dwarves_verdict *verdict, size_t index);

DWARVES_API size_t dwarves_verdict_violation_count(const struct dwarves_verdict *verdict);

/** In the order of the budget's rules; NULL past the last. */
DWARVES_API const struct dwarves_violation *dwarves_verdict_violation(const struct dwarves_verdict *verdict,
								      size_t index);

/** Store in *@text, for free(), a budget that @model just meets. Its rules are in the order of the types. */
DWARVES_API struct dwarves_error *dwarves_budget_write(const struct dwarves_model *model,
						       const struct dwarves_budget_opts *opts, char **text);

#ifdef __cplusplus
}
#endif

#endif
