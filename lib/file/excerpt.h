/* Models of the units that bear on a question. These need the file's lock, and the caller frees the model. */
#pragma once

#include "file/file.h"
#include "model/program.h"

/* See dwarves_file_excerpt(). */
struct dwarves_error *excerpt_load(struct dwarves_file *file, const struct dwarves_excerpt_opts *wanted,
				   const struct dwarves_load_opts *opts, struct dwarves_model **out);

/* See dwarves_file_excerpt_first(). */
struct dwarves_error *excerpt_load_first(struct dwarves_file *file, const char *name,
					 const struct dwarves_load_opts *opts, struct dwarves_model **out);

/* The units that may have inlined a function called @name, with the bodies that do. */
struct dwarves_error *excerpt_load_callers(struct dwarves_file *file, const char *name,
					   const struct dwarves_load_opts *opts, struct dwarves_model **out);

/* All the units, with the bodies that have or inline a function whose name may match @glob. */
struct dwarves_error *excerpt_load_matching(struct dwarves_file *file, const char *glob,
					    const struct dwarves_load_opts *opts, struct dwarves_model **out);

/* All the units, each to @depth. */
struct dwarves_error *excerpt_load_all(struct dwarves_file *file, enum unit_depth depth,
				       const struct dwarves_load_opts *opts, struct dwarves_model **out);

/* Whether @name is the plain, qualified or mangled name of @function, or the symbol of one of its copies. */
bool function_is_called(const struct function *function, const char *name);
