/*
 * An open file. Private to lib/file and its entries in lib/api.
 *
 * A question is answered by an excerpt: a small model that the one loader fills from the units that bear on
 * it. Excerpts never change, so an answer does not depend on what was asked before, and once it is made any
 * thread may read it. Making one takes the file's lock. Finding the memo of an answer does not.
 */
#pragma once

#include "base/deep_stack.h"
#include "dwarf/load.h"
#include "dwarves_file.h"
#include "elf/object.h"

/* What a question about code needs. */
#define WANT_EVERY_SECTION                                                                                   \
	(DEBUG_WANT_LINES | DEBUG_WANT_ADDRESSES | DEBUG_WANT_LOCATIONS | DEBUG_WANT_LOOKUP)

/* The file's DWARF with some of its sections. Inflating those that no question needs would take long. */
struct opening {
	struct open_dwarf dwarf;
	unsigned wants; /* enum debug_want */
};

struct dwarves_file {
	struct dwarves_file_info info;
	struct source source;
	int descriptor;	      /* -1 for a pipe, whose bytes are in the arena */
	struct object object; /* the file that was named, even if the DWARF is in another */
	unsigned jobs;

	pthread_mutex_t lock; /* guards the rest */
	struct arena arena;
	struct deep_stack stack; /* on which answers are worked out */
	struct opening for_types, for_code;
	struct dwarves_model *strings; /* holds only the names of sections, and what surveys need */
	VECTOR(struct dwarves_model *) excerpts;
	uint64_t units_read;
	double searched_share; /* what the searches for types have cost so far, in whole loads; C counts as 0
				*/

	struct shared_set memos; /* see memo.h */

	/* Each of these is made by the first question that needs it. */
	struct unit_table *unit_table;
	struct named_answers *named;
	struct code_answers *code;
	struct line_answers *lines;
	struct frame_answers *frames;
	struct symbol_answers *symbols;
};

/* Errors of these two name the file. */
struct dwarves_error *file_open(const char *path, unsigned jobs, struct dwarves_file **out);

/* Frees what this header's functions made. Accepts NULL. */
void file_close(struct dwarves_file *file);

/* The rest needs the lock, and its errors do not name the file. */

/* The DWARF, with at least the sections of @wants. With DEBUG_WANT_ADDRESSES it has its symbol index. */
struct dwarves_error *file_dwarf(struct dwarves_file *file, unsigned wants, const struct open_dwarf **out);

/* A finished model of the chosen units, for the caller to free. */
struct dwarves_error *file_load(struct dwarves_file *file, const struct open_dwarf *dwarf,
				struct unit_choice *choice, const struct dwarves_load_opts *opts,
				struct dwarves_model **out);

/*
 * Take over @model, which then lasts as long as the file. If it has a problem, that is the error, since an
 * answer from it might be incomplete. That one names the file already.
 */
struct dwarves_error *file_keep(struct dwarves_file *file, struct dwarves_model *model);
