/* The user's source files, and the edits that a patch makes to them. Nothing is ever written to them. */
#pragma once

#include "base/out.h"
#include "dwarves.h"
#include "patch/text/tokens.h"

/* The text from `start` to `end` gives way to `replacement`. */
struct edit {
	const char *start, *end;
	char *replacement; /* owned; NULL for nothing */
};

struct source {
	char *path; /* from the root */
	char *text;
	token_vector tokens;
	VECTOR(struct edit) edits;
};

struct sources {
	char *root; /* where the patch applies */
	bool is_given;
	VECTOR(struct source *) files;
};

/* @directory may be NULL, for that of the first file's compilation. Exits if it does not exist. */
void sources_start(struct sources *sources, const char *directory);

/* The file that @position is in. If that cannot be read, NULL, with the cause in @why. */
struct source *sources_open(struct sources *sources, const struct dwarves_position *position,
			    struct out *why);

void sources_free(struct sources *sources);

/* In unified_diff.c: print the edits of @source, if it has any. */
void source_print_diff(struct source *source, struct out *out);
