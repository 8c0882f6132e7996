/* A subject is what a point's name stands for: all the code that was made from the functions that are so
 * called. */
#pragma once

#include "probe/stop.h"

typedef VECTOR(const struct dwarves_scope *) scope_list;

struct subject {
	const char *name;
	scope_list instances;  /* by body */
	symbol_vector symbols; /* of code that DWARF does not describe */
	/* If it is named by a source file, lines are absolute and lie there. */
	const char *file;
};

typedef VECTOR(const char *) text_list;

/* Sort @names, and keep each once. */
void text_list_sort(text_list *names);

/* Why there is no such function, or NULL. Free @subject in either case. */
const char *subject_of_function(struct probe_target *target, const struct point_spec *point, const char *name,
				bool with_inlined, struct subject *subject);

/* The functions that have code on the lines from @first to @last of @file, or else the nearest one that has.
 */
const char *subject_of_lines(struct probe_target *target, const char *file, uint64_t first, uint64_t last,
			     bool with_inlined, struct subject *subject);

/*
 * Store in @part the instances of @whole that were made from one text, and move *@next, which starts at 0, on
 * to another. False, with nothing to free, past the last.
 */
bool subject_next_function(struct probe_target *target, const struct subject *whole, size_t *next,
			   struct subject *part);

void subject_free(struct subject *subject);

/* The names of the functions that have code and match @glob, sorted. */
void functions_matching(struct probe_target *target, const char *glob, text_list *names);

struct scopes {
	const struct dwarves_scope *const *items;
	size_t count;
};

/* The copies and inlined calls of the functions called @name, which may be NULL. */
struct scopes scopes_called(struct probe_target *target, const char *name);
/* The outermost scope at @address, or NULL. */
const struct dwarves_scope *root_at(struct probe_target *target, uint64_t address);

/* The name of @symbol as people write it, without its parameters unless @with_parameters. */
const char *symbol_title(struct probe_target *target, const char *symbol, bool with_parameters);

/* subject_stops.c */

void subject_entries(struct probe_target *target, const struct subject *subject, enum stop_kind kind,
		     stop_list *stops);

/* @line counts from each function's declaration, unless the subject has a file. */
void subject_line(struct probe_target *target, const struct subject *subject, uint64_t line,
		  stop_list *stops);

/* Whether @stop is in a lambda, on the line where that starts. */
bool stop_opens_lambda(const struct stop *stop);

/* The stop at an instruction, which need not be in any function. */
struct stop stop_at_address(struct probe_target *target, uint64_t address);

typedef VECTOR(uint64_t) line_list;

/* The lines, as subject_line() counts them, on which a statement may start; sorted. */
void subject_lines(struct probe_target *target, const struct subject *subject, line_list *lines);

/* overloads.c */

/* Whether @function takes @parameters, as they are written in C++: "const Cart &, long". */
bool function_takes(struct probe_target *target, const struct dwarves_function *function,
		    const char *parameters);
/* Likewise for the function that a mangled @symbol stands for. */
bool symbol_takes(struct probe_target *target, const char *symbol, const char *parameters);
