/* The units of the build: what they are compiled with, and which files they can include. */
#pragma once

#include "patch/patch.h"

/* ---- units.c ---- */

/* The directory of the build's compile_commands.json, or NULL. Fails if the caller named one that is not
 * there. */
struct dwarves_error *database_find(struct dwarves_patch *patch, const char **directory);

/* Fill patch->units from the model, and from the commands in the probe's answer. Mark those that are needed.
 */
void units_gather(struct dwarves_patch *patch, const char *commands, const char *end);

/* Also need each unit that is, or may include, one of the keys of @sources. */
void units_need_includers(struct dwarves_patch *patch, const struct map *sources);

/* ---- flags.c ---- */

/* Keep those of a compiler's @arguments that bear on what the source means. Its paths count from @directory.
 */
void flags_take(struct dwarves_patch *patch, struct build_unit *unit, const char *directory,
		const text_vector *arguments);

/* Add the flags for the language, and for the machine that @type is laid out for. */
void flags_finish(struct dwarves_patch *patch, struct build_unit *unit, const struct dwarves_type *type);

void flags_add_include_directory(struct dwarves_patch *patch, struct build_unit *unit, const char *flag,
				 const char *directory);

/* ---- includes.c ---- */

typedef VECTOR(struct source *) source_vector;

/* What is known of where headers lie. Start with a zeroed one that has its patch. */
struct include_search {
	struct dwarves_patch *patch;
	struct map resolved; /* the key of a name and where to look for it -> its source */
	struct map tree;     /* the key of a file's last name -> the files under the root that have it */
	struct map used_directories; /* those that the debug info has types from */
	bool has_tree;
};

/*
 * Fill @reached with the unit's file and all that it may include, whatever conditionals say. System headers
 * are left out. If the unit's flags are not exact, directories are added to them for headers that lie
 * elsewhere under the root. Returns false if a macro names a header, so that there may be more.
 */
bool includes_follow(struct include_search *search, struct build_unit *unit, source_vector *reached);

void include_search_free(struct include_search *search);
