/* Any bytes as BTF, through the reader, the reorganizer and the printers. */
#include <string.h>

#include "btf/distill.h"
#include "fuzz.h"

/* What follows a second header is split BTF, of which the start is the base. */
static void try_as_split(struct span bytes)
{
	const uint8_t *second = bytes.size > 4 ? memmem(bytes.data + 4, bytes.size - 4, bytes.data, 4) : NULL;
	struct blob base = { 0 }, split = { 0 }, outline = { 0 }, distilled = { 0 };

	if (!second)
		return;

	struct dwarves_error *error = blob_parse(&base, bytes) ?: blob_link(&base, NULL);

	if (!error)
		error = blob_parse(&split, (struct span){ second, bytes.data + bytes.size - second });
	if (!error && !blob_is_split(&base) && !(error = blob_link(&split, &base)))
		distill(&split, &outline, &distilled);
	dwarves_error_free(error);
	blob_free(&base);
	blob_free(&split);
	blob_free(&outline);
	blob_free(&distilled);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct dwarves_load_opts opts = { .size = sizeof(opts),
						.parts = ~0U,
						.formats = DWARVES_BTF_ONLY };
	struct dwarves_model *model = fuzz_load(data, size, &opts);

	if (model)
		fuzz_print_all(model);
	dwarves_model_free(model);
	try_as_split((struct span){ data, size });
	return 0;
}
