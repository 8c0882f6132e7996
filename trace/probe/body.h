/*
 * One copy of a function, with its scopes, its rows of the line table and its instructions.
 *
 * Compilers describe statements in two ways. Optimizing gcc writes a marker: a row that says "this statement
 * starts here", which is copied when the code is, and may have no instruction of its own. clang, and gcc
 * without optimization, only tell the line of each instruction.
 *
 * An instance is the outermost scope of a copy, or an inlined call in it.
 */
#pragma once

#include "probe/flow.h"

struct body {
	struct probe_target *target;
	const struct dwarves_scope *root;
	const struct dwarves_range *ranges;	/* those of the root, by address */
	const struct dwarves_line *const *rows; /* by address and view */
	size_t row_count;
	const struct dwarves_scope *const *instances;
	size_t instance_count;
	bool has_markers;
	bool is_from_clang;
	uint64_t first_described; /* the entry, or what follows any padding there */
	uint64_t prologue_end;	  /* from clang; from gcc, good only without optimization */

	const struct flow *flow; /* see body_flow() */
	bool has_tried_flow;
};

/* The body that holds @scope; NULL after a failure. */
struct body *body_of(struct probe_target *target, const struct dwarves_scope *scope);

/* NULL if its code cannot be decoded. */
const struct flow *body_flow(struct body *body);

/* Whether every variable stays in one place in memory, as without optimization. */
bool body_is_unoptimized(const struct body *body);

/* The index of the first row at or after @address. */
size_t body_row_from(const struct body *body, uint64_t address);
/* The row of the instruction at @address, or NULL. */
const struct dwarves_line *body_row_at(const struct body *body, uint64_t address);

/* The first statement at @address, preferably of the body's own function; or else that row. */
const struct dwarves_line *body_statement_at(const struct body *body, uint64_t address);

/* The innermost instance that has the instruction at @address. */
const struct dwarves_scope *body_instance_at(const struct body *body, uint64_t address);

/* The function in whose source @row lies, or NULL. Instances of one template count as one. */
const struct dwarves_function *body_function_of(const struct body *body, const struct dwarves_line *row);

/* Whether the statements of @function have markers. g++ 12 has none in templates (test_pprobe_names.py). */
bool body_marks_lines(const struct body *body, const struct dwarves_function *function);

/* The last line of @scope's own function that has an instruction in @scope; 0 if there is none. */
uint64_t body_last_line(const struct body *body, const struct dwarves_scope *scope);

typedef bool row_test(const struct dwarves_line *row, void *context);

/*
 * Go back along every path that leads to the row at @index, and end each at the first row that @stops it.
 * Returns whether a path has no such row. Without instructions to go by, the one path is that of the
 * addresses.
 */
bool body_walk_back(struct body *body, size_t index, row_test *stops, void *context);

bool scope_is_instance(const struct dwarves_scope *scope);
const struct dwarves_scope *scope_instance(const struct dwarves_scope *scope);
bool scope_holds(const struct dwarves_scope *scope, uint64_t address);
bool scope_is_inside(const struct dwarves_scope *scope, const struct dwarves_scope *outer);

/* Where a function is declared; NULL if that is not known. @function may be NULL. */
const struct dwarves_position *function_position(const struct dwarves_function *function);
/* Whether the two were made from the same text. */
bool same_function_source(const struct dwarves_function *a, const struct dwarves_function *b);
