/* Any bytes as BTF, through the reader, the reorganizer and the printers. */
#include <string.h>

#include "btf/write/distill.h"
#include "btf/write/excerpt.h"
#include "fuzz.h"

static bool parse(struct blob *blob, struct span bytes, const struct blob *base)
{
	struct dwarves_error *error = blob_parse(blob, bytes) ?: blob_link(blob, base);
	bool is_sound = !error && blob_is_split(blob) == (bool)base;

	dwarves_error_free(error);
	return is_sound;
}

/* As the base of a module that is being encoded. What follows a second header is split BTF that rests on it.
 */
static void try_as_base(struct span bytes)
{
	const uint8_t *second = bytes.size > 4 ? memmem(bytes.data + 4, bytes.size - 4, bytes.data, 4) : NULL;
	struct blob base = { 0 }, split = { 0 }, outline = { 0 }, distilled = { 0 };
	struct excerpt excerpt = { 0 };

	if (parse(&base, bytes, NULL) && excerpt_make(&excerpt, &base, &base) && second &&
	    parse(&split, (struct span){ second, bytes.data + bytes.size - second }, &base))
		distill(&split, &outline, &distilled);
	excerpt_free(&excerpt);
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
	try_as_base((struct span){ data, size });
	return 0;
}
