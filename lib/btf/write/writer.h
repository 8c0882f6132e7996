/*
 * Giving one file its BTF: the steps before and after its DWARF is loaded.
 *
 * Nothing is written until all has succeeded. Errors name the file that is at fault.
 */
#pragma once

#include <sys/stat.h>

#include "btf/format/file.h"
#include "model/model.h"

struct btf_writer {
	/* The caller sets these, and zeroes the rest. */
	const char *path;
	const char *base_path; /* or NULL */
	const struct dwarves_btf_opts *opts;
	unsigned jobs; /* 0 for as many as there are CPUs */

	struct source source; /* the input, to load the DWARF from: a pipe can be read only once */
	struct arena arena;
	struct stat as_read;
	struct object object;
	struct btf_file base;
};

/* Open the input and the base, and refuse now what could not be stored later. */
struct dwarves_error *btf_writer_open(struct btf_writer *writer);

/* What the model must be loaded with: enum dwarves_load_part, and more. */
unsigned btf_writer_parts(const struct btf_writer *writer);

/*
 * Encode @model, store the result, and tell the options' callbacks what became of what. The model comes from
 * model_finish_but_symbols(): its symbols are accounted for beside the encoding.
 */
struct dwarves_error *btf_writer_write(struct btf_writer *writer, struct dwarves_model *model);

/* Also after a failure. */
void btf_writer_close(struct btf_writer *writer);
