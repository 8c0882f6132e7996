/* The library's entries for open files. Each takes the file's lock if it has to, and names the file in
 * errors. */
#include "base/deep_stack.h"
#include "base/options.h"
#include "file/excerpt.h"
#include "file/unit_table.h"
#include "model/annotation.h"

struct dwarves_error *dwarves_file_open(const char *path, const struct dwarves_file_opts *opts,
					struct dwarves_file **out)
{
	struct dwarves_file_opts options;

	options_read(&options, opts);
	return file_open(path, min_u64(options.jobs, UINT16_MAX), out);
}

void dwarves_file_close(struct dwarves_file *file)
{
	if (!file)
		return;
	unit_table_free(file->unit_table);
	file_close(file);
}

const struct dwarves_file_info *dwarves_file_info(const struct dwarves_file *file)
{
	return &file->info;
}

uint64_t dwarves_file_units_read(const struct dwarves_file *file)
{
	return __atomic_load_n(&file->units_read, __ATOMIC_RELAXED);
}

static struct dwarves_error *named(const struct dwarves_file *file, struct dwarves_error *error)
{
	bool starts_with_file = error && error->file && strcmp(error->file, file->info.path) == 0;

	return starts_with_file ? error : error_in_file(error, file->info.path);
}

/* Run @call, which gives an error or NULL, under the lock of @file. */
#define LOCKED(file, call) (pthread_mutex_lock(&(file)->lock), unlock(file, call))

static struct dwarves_error *unlock(struct dwarves_file *file, struct dwarves_error *error)
{
	pthread_mutex_unlock(&file->lock);
	return named(file, error);
}

static struct dwarves_load_opts read_load_opts(const struct dwarves_load_opts *opts)
{
	struct dwarves_load_opts options;

	options_read(&options, opts);
	options.parts &= ~LOAD_ANNOTATIONS;
	return options;
}

static struct dwarves_error *load_excerpt(struct dwarves_file *file,
					  const struct dwarves_excerpt_opts *wanted,
					  const struct dwarves_load_opts *opts, struct dwarves_model **out)
{
	struct dwarves_load_opts options = read_load_opts(opts);
	struct dwarves_excerpt_opts contents;

	options_read(&contents, wanted);
	return LOCKED(file, excerpt_load(file, &contents, &options, out));
}

DEEP_STACK_WRAPPER(load_excerpt, struct dwarves_file *, const struct dwarves_excerpt_opts *,
		   const struct dwarves_load_opts *, struct dwarves_model **)

struct dwarves_error *dwarves_file_excerpt(struct dwarves_file *file,
					   const struct dwarves_excerpt_opts *wanted,
					   const struct dwarves_load_opts *opts, struct dwarves_model **out)
{
	return load_excerpt_on_deep_stack(file, wanted, opts, out);
}

static struct dwarves_error *load_first_excerpt(struct dwarves_file *file, const char *name,
						const struct dwarves_load_opts *opts,
						struct dwarves_model **out)
{
	struct dwarves_load_opts options = read_load_opts(opts);

	return LOCKED(file, excerpt_load_first(file, name, &options, out));
}

DEEP_STACK_WRAPPER(load_first_excerpt, struct dwarves_file *, const char *, const struct dwarves_load_opts *,
		   struct dwarves_model **)

struct dwarves_error *dwarves_file_excerpt_first(struct dwarves_file *file, const char *name,
						 const struct dwarves_load_opts *opts,
						 struct dwarves_model **out)
{
	return load_first_excerpt_on_deep_stack(file, name, opts, out);
}
