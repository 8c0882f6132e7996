/* A stop is one moment of the source, such as "this inlined call begins", and the instruction that stands for
 * it. */
#pragma once

#include "probe/body.h"
#include "probe/spec.h"

enum stop_kind {
	STOP_ENTRY, /* of a copy or of an inlined call */
	STOP_RETURN,
	STOP_LINE,
	STOP_INSTRUCTION,
	STOP_MARKER,
};

struct stop {
	enum stop_kind kind;
	uint64_t address; /* 0 if only a name is known */
	uint32_t view;
	uint64_t line, column;
	struct body *body;		      /* NULL without DWARF */
	const struct dwarves_scope *instance; /* whose variables are meant; NULL if that is not known */

	/* Without DWARF: */
	const char *symbol;
	uint64_t symbol_offset;
	const struct dwarves_function *prototype; /* from BTF, or NULL */

	/* Of an SDT marker: */
	const char *marker_arguments;
	uint64_t semaphore; /* its address, or 0 */

	const char *obstacle; /* why no probe can stand for it, or NULL */
	const char *doubt;    /* why it may fire more or less often than the source runs, or NULL */
};

typedef VECTOR(struct stop) stop_list;

static inline void stops_add(struct probe_target *target, stop_list *stops, struct stop stop)
{
	target_has_memory(target, vector_push(stops, stop));
}

/* Whether the code has just been called, so that the ABI tells where its parameters are. */
static inline bool stop_is_call(const struct stop *stop)
{
	return (stop->kind == STOP_ENTRY || stop->kind == STOP_RETURN) &&
	       (!stop->body || stop->instance == stop->body->root);
}

/* stop_markers.c: for bodies with markers */

/* Whether the entries of inlined calls have markers too. */
bool has_entry_markers(const struct body *body);
/* Whether the line of @stop is that of a `for` or `while`. This needs no markers. */
bool stop_heads_loop(const struct stop *stop);
/* Add the entries of the inlined calls of @function. */
void marked_entries(struct body *body, const struct dwarves_function *function, stop_list *stops);
/* Add the starts of the first statement on @line of @file, where that belongs to @function. */
void marked_lines(struct body *body, const struct dwarves_function *function, const char *file, uint64_t line,
		  stop_list *stops);

/* stop_arrivals.c: for the others */

void arrivals_in_instance(struct body *body, const struct dwarves_scope *instance, stop_list *stops);
void arrivals_at_line(struct body *body, const struct dwarves_scope *instance, const char *file,
		      uint64_t line, stop_list *stops);

/* stop_sdt.c */

struct sdt_marker {
	const char *provider, *name, *arguments;
	uint64_t address, semaphore;
};

typedef VECTOR(struct sdt_marker) marker_list;

void sdt_markers(struct probe_target *target, marker_list *markers);
