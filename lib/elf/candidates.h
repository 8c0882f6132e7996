/* Trying the places where a companion file may be, until one holds the right file. */
#pragma once

#include "elf/dwarf_sections.h"

/* Set the first four fields and leave the rest zero. */
struct candidates {
	enum dwarf_family family;
	const struct debug_open_opts *opts;
	debug_file_check *check; /* NULL accepts any */
	void *context;

	struct arena arena; /* for building paths */
	struct debug_file *found;
	struct dwarves_error *error; /* why the first file that exists was refused */
};

/* These do nothing once a file is found. A NULL @path stands for a failed allocation. */
void candidates_try_path(struct candidates *candidates, const char *path);
void candidates_try_source(struct candidates *candidates, const struct source *source);

/* Takes over @error, which is kept if it is the first. Lack of memory comes before all others. */
void candidates_note_error(struct candidates *candidates, struct dwarves_error *error);

/* Free the search. If no place held a file at all, succeed with *@out NULL. */
struct dwarves_error *candidates_finish(struct candidates *candidates, struct debug_file **out);
