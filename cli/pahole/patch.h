/* The options of --patch, and the types that it and --top leave alone. */
#pragma once

#include "dwarves_patch.h"
#include "lookup.h"
#include "names.h"

struct patch_options {
	const char *source_directory, *compile_commands, *libclang;
	name_list public_headers, frozen;
};

/* What --public_headers and --frozen stand for in @model, for the caller to free. */
struct dwarves_frozen *patch_frozen_types(const struct patch_options *options,
					  const struct dwarves_model *model);

/* Take those out of @types. */
void patch_drop_frozen(const struct patch_options *options, const struct dwarves_model *model,
		       type_vector *types);

void patch_options_free(struct patch_options *options);
