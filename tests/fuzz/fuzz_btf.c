/* Any bytes as BTF, through the reader, the reorganizer and the printers. */
#include <string.h>

#include "btf/write/distill.h"
#include "btf/write/merge.h"
#include "fuzz.h"

static bool parse(struct blob *blob, struct span bytes, const struct blob *base)
{
	struct dwarves_error *error = blob_parse(blob, bytes) ?: blob_link(blob, base);
	bool is_sound = !error && blob_is_split(blob) == (bool)base;

	dwarves_error_free(error);
	return is_sound;
}

/* A module that has all that merging treats apart: a number, a struct in a cycle, and a declaration. */
static bool make_module(struct blob *module)
{
	static const char names[] = "\0int\0record\0next\0tag\0mood";
	static const uint32_t records[][9] = {
		{ 1, RECORD_INFO(BTF_KIND_INT, 0, false), 4, BTF_INT_SIGNED << 24 | 32 },
		{ 5, RECORD_INFO(BTF_KIND_STRUCT, 2, false), 16, 17, 1, 0, 12, 3, 64 },
		{ 0, RECORD_INFO(BTF_KIND_PTR, 0, false), 2 },
		{ 21, RECORD_INFO(BTF_KIND_ENUM, 0, false), 4 },
		{ 5, RECORD_INFO(BTF_KIND_FWD, 0, false), 0 },
	};
	bool has_memory = bytes_add(&module->strings, names, sizeof(names));

	for (size_t i = 0; has_memory && i < ARRAY_SIZE(records); i++)
		has_memory = blob_add_record(module, records[i]);
	return has_memory;
}

/* As the base of a module that is being encoded, which is not linked first. */
static void try_merging(struct span bytes)
{
	struct blob base = { 0 }, module = { 0 }, merged = { 0 };
	struct dwarves_error *error = blob_borrow(&base, bytes);

	if (!error && !blob_is_split(&base) && make_module(&module))
		error = merge(&module, &base, &merged);
	dwarves_error_free(error);
	blob_free(&base);
	blob_free(&module);
	blob_free(&merged);
}

/* What follows a second header is split BTF that rests on the first. */
static void try_distilling(struct span bytes)
{
	const uint8_t *second = bytes.size > 4 ? memmem(bytes.data + 4, bytes.size - 4, bytes.data, 4) : NULL;
	struct blob base = { 0 }, split = { 0 }, outline = { 0 }, distilled = { 0 };

	if (second && parse(&base, bytes, NULL) &&
	    parse(&split, (struct span){ second, bytes.data + bytes.size - second }, &base))
		distill(&split, &outline, &distilled);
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
	try_merging((struct span){ data, size });
	try_distilling((struct span){ data, size });
	return 0;
}
