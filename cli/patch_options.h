/* --patch and its options, which pahole and pheat share, and the types that they leave alone. */
#pragma once

#include <argp.h>

#include "dwarves_patch.h"
#include "lookup.h"
#include "names.h"
#include "progress.h"

/* Start with a zeroed one. */
struct patch_options {
	bool is_wanted;
	const char *source_directory, *compile_commands, *libclang;
	name_list public_headers, frozen;
};

/* A child whose input is a struct patch_options. Which of them need --patch is for its parent to check. */
extern const struct argp patch_options_argp;

/* What --public_headers and --frozen stand for in @model, for the caller to free. */
struct dwarves_frozen *patch_frozen_types(const struct patch_options *options,
					  const struct dwarves_model *model);

/* Take those out of @types. */
void patch_drop_frozen(const struct patch_options *options, const struct dwarves_model *model,
		       type_vector *types);

/* The options for dwarves_patch_new(). This starts @progress, which the caller ends once the patch is made.
 */
struct dwarves_patch_opts patch_start(const struct patch_options *options,
				      const struct dwarves_frozen *frozen, struct progress *progress);

/* The last word on standard error, for a patch that is not empty. */
void patch_sum_up(const struct dwarves_patch *patch, size_t edited, size_t declined);

void patch_options_free(struct patch_options *options);
