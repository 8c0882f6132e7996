/* The lines between the braces of a struct, class or union. */
#pragma once

#include "layout/layout.h"
#include "print/printer.h"

struct body {
	struct printer *printer;
	const struct dwarves_type *type;
	const struct layout *layout;
	const struct unit_link *units; /* in which its pointers are understood */
	unsigned level;		       /* tabs before its members */
	unsigned comment_column;       /* for the outermost body, counted after the tabs */
	uint64_t offset;	       /* in the outermost type */
	uint64_t cacheline;	       /* the last one that was announced */
	bool shows_cachelines;
	bool is_base;		      /* its virtual bases lie elsewhere */
	const struct member *variant; /* that it holds the fields of, or NULL */
	bool in_notes;		      /* a group of notes is open */
	unsigned access;
	uint64_t last_line; /* the output position of its closing brace */
};

static inline void body_indent(struct body *body)
{
	out_repeat(&body->printer->out, '\t', body->level);
}

static inline bool body_is_quiet(const struct body *body)
{
	return printer_wants(body->printer, DWARVES_PRINT_QUIET);
}

/* Before the member at @index, or before the end if that is the count: notes, and unnamed bit-fields. */
void notes_between(struct body *body, uint32_t index);

void notes_cacheline(struct body *body, const struct member *member);

/* The summary of the outermost struct or class. */
void footer_print(struct body *body);
