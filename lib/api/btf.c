/* The library's entry for writing BTF. */
#include <sys/stat.h>

#include "base/options.h"
#include "btf/format/file.h"
#include "btf/write/dedup.h"
#include "btf/write/distill.h"
#include "btf/write/encoder.h"
#include "btf/write/store.h"
#include "dwarf/load.h"
#include "model/annotation.h"

struct job {
	const char *path;
	struct dwarves_load_opts load_opts;
	struct dwarves_btf_opts opts;
	struct object object;
	struct btf_file base;
	struct blob result, distilled;
};

static bool is_same_file(const char *one, const char *other)
{
	struct stat a, b;

	return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool is_distilled(const struct job *job)
{
	return job->load_opts.btf_base && (job->opts.features & DWARVES_BTF_DISTILLED_BASE);
}

static struct dwarves_error *open_files(struct job *job)
{
	struct dwarves_error *error =
		object_open_source(&(struct source){ .name = job->path, .path = job->path }, &job->object);

	if (error)
		return error;
	if (!job->opts.detached)
		error = store_check_object(&job->object);
	else if (is_same_file(job->path, job->opts.detached))
		error = error_new("the detached BTF would replace its input: name another file");
	else if (is_distilled(job))
		error = error_new("a detached file has no room for a distilled base: use -J");
	if (error || !job->load_opts.btf_base)
		return error;
	error = btf_file_open_base(job->load_opts.btf_base, &job->base);
	if (!error && job->base.blob.big_endian != job->object.target.big_endian)
		return error_new("its base %s has the other byte order", job->load_opts.btf_base);
	return error;
}

static unsigned wanted_parts(unsigned features)
{
	return DWARVES_LOAD_UNITS | DWARVES_LOAD_FUNCTIONS | DWARVES_LOAD_SYMBOLS |
	       (features & (DWARVES_BTF_VAR | DWARVES_BTF_GLOBAL_VAR) ? DWARVES_LOAD_VARIABLES : 0) |
	       (features & DWARVES_BTF_CONSISTENT_FUNC ? DWARVES_LOAD_LOCATIONS : 0) |
	       (features & (DWARVES_BTF_DECL_TAG | DWARVES_BTF_TYPE_TAG) ? LOAD_ANNOTATIONS : 0);
}

/* BTF made from part of a file would pass for the whole, so any problem is an error. It names the file. */
static struct dwarves_error *encode(struct job *job, struct blob *out)
{
	struct dwarves_model *model = model_new();

	if (!model)
		return error_no_memory();
	job->load_opts.parts = wanted_parts(job->opts.features);

	struct dwarves_error *error =
		dwarf_load(model, &job->path, 1, &job->load_opts) ?: model_finish(model);

	if (!error && model->problems.count)
		error = error_new("%s", dwarves_model_problem(model, 0));
	if (!error)
		error = error_in_file(encode_model(model, &job->object, &job->base.blob, &job->opts, out),
				      job->path);
	model_free(model);
	return error;
}

static struct dwarves_error *finish(struct job *job, const struct blob *encoded)
{
	struct blob merged = { 0 };
	struct dwarves_error *error = dedup(encoded, job->load_opts.btf_base ? &job->base.blob : NULL,
					    is_distilled(job) ? &merged : &job->result);

	if (!error && is_distilled(job) && !distill(&merged, &job->distilled, &job->result))
		error = error_no_memory();
	blob_free(&merged);
	return error;
}

static struct dwarves_error *store(const struct job *job)
{
	bool big_endian = job->object.target.big_endian,
	     with_layout = job->opts.features & DWARVES_BTF_LAYOUT;
	byte_list btf = { 0 }, base = { 0 };
	struct dwarves_error *error;

	if (!blob_store(&job->result, big_endian, with_layout, &btf) ||
	    (is_distilled(job) && !blob_store(&job->distilled, big_endian, false, &base)))
		error = error_no_memory();
	else if (job->opts.detached)
		error = store_raw(job->opts.detached, (struct span){ btf.items, btf.count });
	else
		error = store_sections(job->path, &job->object, (struct span){ btf.items, btf.count },
				       (struct span){ base.items, base.count });
	vector_free(&btf);
	vector_free(&base);
	return error_prefix(error, "%s: cannot write the BTF", job->opts.detached ?: job->path);
}

struct dwarves_error *dwarves_btf_encode(const char *path, const struct dwarves_load_opts *load_opts,
					 const struct dwarves_btf_opts *opts)
{
	struct job job = { path };
	struct blob encoded = { 0 };

	options_read(&job.load_opts, load_opts);
	options_read(&job.opts, opts);

	struct dwarves_error *error = error_in_file(open_files(&job), path);

	if (!error)
		error = encode(&job, &encoded);
	if (!error)
		error = error_in_file(finish(&job, &encoded), path);
	if (!error)
		error = store(&job);
	blob_free(&encoded);
	blob_free(&job.result);
	blob_free(&job.distilled);
	btf_file_close(&job.base);
	object_close(&job.object);
	return error;
}
