/* The files that a command reads, and the options that say how. */
#pragma once

#include <argp.h>

#include "dwarves_file.h"
#include "names.h"
#include "progress.h"

struct inputs {
	struct dwarves_load_opts load;
	VECTOR(unsigned) languages;
	bool excludes_languages;
	name_list excluded_units;
	bool has_formats; /* -F was given */
	char *running_kernel;
	struct progress progress;
	struct dwarves_file *file; /* open once an excerpt was asked for */
};

/* An argp child, whose input is a zeroed struct inputs. */
extern const struct argp inputs_argp;

/* The options as the library takes them. They refer to @inputs. */
struct dwarves_load_opts inputs_load_opts(struct inputs *inputs);

/*
 * Load @paths into one model and complain of its problems. @parts is enum dwarves_load_part. A @count of 0
 * stands for the running kernel.
 */
struct dwarves_model *inputs_load(struct inputs *inputs, const char *const *paths, size_t count,
				  unsigned parts);

/*
 * Like inputs_load(), but read only the units that @wanted needs. NULL if that cannot be done: for several
 * files, an archive, a pipe or BTF, and when anything is wrong, which inputs_load() then tells in full. Free
 * the model before @inputs. Its remarks are left for complain_of_problems(), since it may yet be dropped.
 */
struct dwarves_model *inputs_try_excerpt(struct inputs *inputs, const char *const *paths, size_t count,
					 unsigned parts, const struct dwarves_excerpt_opts *wanted);

/* Likewise for the first type of @name alone, if that can be known early. */
struct dwarves_model *inputs_try_first_type(struct inputs *inputs, const char *const *paths, size_t count,
					    unsigned parts, const char *name);

/* inputs_load() for the types of @names. If one is missing, all are read, so that others can be suggested. */
struct dwarves_model *inputs_load_types(struct inputs *inputs, const char *const *paths, size_t count,
					unsigned parts, const name_list *names);

/* Whether some units may have been passed over. */
static inline bool inputs_are_filtered(const struct inputs *inputs)
{
	return inputs->languages.count || inputs->excluded_units.count || inputs->load.first_unit_only;
}

/* The steps of inputs_load(), for loads of one's own. The first is undone by progress_end(). */
void inputs_show_progress(struct inputs *inputs, struct dwarves_load_opts *opts);
void complain_of_problems(const struct dwarves_model *model);

void inputs_free(struct inputs *inputs);

/* What to append to the library's message, which names no flag; mostly "". */
const char *inputs_cure(const struct dwarves_error *error);
