/* --public_headers and --frozen. */
#include "command.h"
#include "pahole/patch.h"

struct dwarves_frozen *patch_frozen_types(const struct patch_options *options,
					  const struct dwarves_model *model)
{
	struct dwarves_frozen *frozen;
	type_vector types = { 0 };

	/* One list may serve several programs, but a slip of the pen must not go unnoticed. */
	for (size_t i = 0; i < options->frozen.count; i++)
		lookup_types(model, options->frozen.items[i], true, &types);

	struct dwarves_frozen_opts opts = {
		.size = sizeof(opts),
		.public_headers = (const char *const *)options->public_headers.items,
		.public_header_count = options->public_headers.count,
		.types = types.items,
		.type_count = types.count,
	};

	exit_on(dwarves_frozen_new(model, &opts, &frozen));
	for (size_t i = 0; i < options->public_headers.count; i++)
		if (!dwarves_frozen_header_matches(frozen, i))
			remark("--public_headers: no struct is defined in a file that matches '%s'",
			       options->public_headers.items[i]);
	vector_free(&types);
	return frozen;
}

void patch_drop_frozen(const struct patch_options *options, const struct dwarves_model *model,
		       type_vector *types)
{
	struct dwarves_frozen *frozen = patch_frozen_types(options, model);
	size_t count = types->count;

	types->count = 0;
	for (size_t i = 0; i < count; i++)
		if (!dwarves_frozen_reason(frozen, types->items[i]))
			types->items[types->count++] = types->items[i];
	if (types->count < count)
		remark("frozen or public types that are left out: %zu", count - types->count);
	dwarves_frozen_free(frozen);
}

void patch_options_free(struct patch_options *options)
{
	names_free(&options->public_headers);
	names_free(&options->frozen);
}
