/* The library's entry for writing BTF. */
#include "base/deep_stack.h"
#include "base/options.h"
#include "btf/write/writer.h"
#include "dwarf/load.h"
#include "model/program_symbols.h"

/* The model is then fit only to be freed. */
static struct dwarves_error *take_first_problem(struct dwarves_model *model)
{
	struct dwarves_error *error = model->problems.items[0].error;

	model->problems.items[0].error = NULL;
	return error;
}

static struct dwarves_error *load_and_write(struct btf_writer *writer, struct dwarves_load_opts *load_opts)
{
	struct dwarves_model *model = model_new();

	if (!model)
		return error_no_memory();
	load_opts->parts = btf_writer_parts(writer);

	struct dwarves_error *error =
		dwarf_load_source(model, &writer->source, load_opts) ?: model_finish_but_symbols(model);

	/* BTF made from part of a file would pass for the whole. */
	if (!error && model->problems.count)
		error = take_first_problem(model);
	if (!error)
		error = btf_writer_write(writer, model);
	model_free(model);
	return error;
}

static struct dwarves_error *encode(const char *path, const struct dwarves_load_opts *given_load_opts,
				    const struct dwarves_btf_opts *given_opts)
{
	struct dwarves_load_opts load_opts;
	struct dwarves_btf_opts opts;

	options_read(&load_opts, given_load_opts);
	options_read(&opts, given_opts);

	struct btf_writer writer = {
		.path = path, .base_path = load_opts.btf_base, .opts = &opts, .jobs = load_opts.jobs
	};
	struct dwarves_error *error = btf_writer_open(&writer) ?: load_and_write(&writer, &load_opts);

	btf_writer_close(&writer);
	return error;
}

DEEP_STACK_WRAPPER(encode, const char *, const struct dwarves_load_opts *, const struct dwarves_btf_opts *)

struct dwarves_error *dwarves_btf_encode(const char *path, const struct dwarves_load_opts *given_load_opts,
					 const struct dwarves_btf_opts *given_opts)
{
	return encode_on_deep_stack(path, given_load_opts, given_opts);
}
