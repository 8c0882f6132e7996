/* Telling the user of options that the chosen mode of a command takes no notice of. */
#pragma once

#include <argp.h>
#include <stdbool.h>

/* Both lists have spaces between their words. An option that is in no scope counts in every mode. */
struct option_scope {
	const char *options; /* long names */
	const char *modes;   /* in which they have an effect */
};

/* Whether @word is one of those in @list, which have spaces between them. */
bool has_word(const char *list, const char *word);

/* Note which options of @argp, and of its children, the command line has. command_start() calls this. */
void options_note_given(const struct argp *argp, int argc, char **argv);

bool option_was_given(const char *name);

/* Say "--hex has no effect on WHAT" for each option that was given, and is in scopes but none with @mode. */
void remark_unused_options(const struct option_scope *scopes, size_t count, const char *mode,
			   const char *what);
