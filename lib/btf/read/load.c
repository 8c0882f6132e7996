#include "btf/read/load.h"

#include <inttypes.h>

#include "arch/arch.h"
#include "base/path.h"
#include "btf/format/file.h"
#include "btf/read/decode.h"
#include "btf/write/distill.h"

/* Ranks that come after any in DWARF. A base comes last, so that a module's own type is found first. */
#define FIRST_RANK (UINT64_C(1) << 62)
#define FIRST_BASE_RANK (UINT64_C(1) << 63)

struct loader {
	struct dwarves_model *model;
	const struct dwarves_load_opts *opts;
	struct arena paths;
	/* Kept from one module to the next. */
	const char *base_path;
	struct btf_file base_file;
	struct decoder base;
};

static bool has_member(const struct blob *blob, const struct btf_type *record, const char *name)
{
	for (unsigned i = 0; i < record_item_count(record); i++)
		if (strcmp(blob_string(blob, btf_members(record)[i].name_off), name) == 0)
			return true;
	return false;
}

static bool is_long(const char *name)
{
	return !strcmp(name, "long") || !strcmp(name, "long int") || !strcmp(name, "unsigned long") ||
	       !strcmp(name, "long unsigned int");
}

/* Whether @record shows that pointers take four bytes: something starts, or it ends, that soon after one. */
static bool has_short_pointer(const struct blob *blob, const struct btf_type *record)
{
	for (unsigned i = 0; i < record_item_count(record); i++) {
		uint64_t next = i + 1 < record_item_count(record) ? btf_member_bit_offset(record, i + 1)
								  : UINT64_C(8) * record->size;

		if (btf_is_ptr(blob_record(blob, btf_members(record)[i].type)) &&
		    next == btf_member_bit_offset(record, i) + UINT64_C(32))
			return true;
	}
	return false;
}

/* Raw BTF does not say what it is for. Its types tell the width, and a kernel's the architecture too. */
static struct elf_target infer_target(const struct blob *blob)
{
	struct elf_target target = { .machine = EM_NONE, .is_64 = true };
	const struct arch *found = NULL;

	for (uint32_t id = 1; id < blob_end_id(blob); id++) {
		const struct btf_type *record = blob_record(blob, id);
		const char *name = blob_string(blob, record->name_off);

		if (btf_is_int(record) ? record->size == 4 && is_long(name)
				       : btf_is_struct(record) && has_short_pointer(blob, record))
			target.is_64 = false;
		if (!btf_is_struct(record) || strcmp(name, "pt_regs") != 0)
			continue;
		for (size_t i = 0; arch_at(i); i++)
			if (arch_at(i)->pt_regs_member &&
			    has_member(blob, record, arch_at(i)->pt_regs_member))
				found = arch_at(i);
	}
	if (found)
		target.machine = found->sibling[target.is_64] ?: found->elf_machine;
	return target;
}

static const struct machine *machine_of(struct loader *loader, const struct btf_file *file)
{
	struct elf_target target = file->target;

	if (!target.machine && file->blob.base == &loader->base_file.blob)
		target = loader->base_file.target;
	if (!target.machine)
		target = infer_target(file->blob.base ?: &file->blob);
	return model_machine(loader->model, target.machine, target.is_64 ? 8 : 4, file->blob.big_endian);
}

static struct dwarves_error *decode(struct loader *loader, struct decoder *decoder, const char *path)
{
	decoder->model = loader->model;
	decoder->opts = loader->opts;
	decoder->name = model_string(loader->model, path, strlen(path));
	if (!decoder->name || !decoder->machine)
		return error_no_memory();
	if (decoder->blob->unknown_records &&
	    !model_add_remark(loader->model,
			      "%s: passed over %" PRIu32
			      " of its BTF records, whose kinds are newer than this release",
			      path, decoder->blob->unknown_records))
		return error_no_memory();
	return decoder_run(decoder);
}

static void forget_base(struct loader *loader)
{
	decoder_free(&loader->base);
	btf_file_close(&loader->base_file);
	loader->base_path = NULL;
}

/* A raw file rests on the vmlinux beside it, as in /sys/kernel/btf. */
static struct dwarves_error *open_base(struct loader *loader, const char *path, const struct btf_file *file)
{
	const char *base_path = loader->opts->btf_base ?: path_beside(&loader->paths, path, "vmlinux");

	if (!base_path)
		return error_no_memory();
	if (!loader->opts->btf_base && (file->target.machine || !path_exists(base_path)))
		return error_with_code(DWARVES_ERROR_NO_BTF_BASE,
				       "has split BTF: name the vmlinux that it rests on");
	if (loader->base_path && strcmp(loader->base_path, base_path) == 0)
		return NULL;
	forget_base(loader);

	struct dwarves_error *error = btf_file_open_base(base_path, &loader->base_file);

	loader->base_path = error ? NULL : base_path;
	return error;
}

static struct dwarves_error *decode_base(struct loader *loader, const struct machine *machine, size_t number)
{
	if (machine && loader->base.machine == machine)
		return NULL;
	decoder_free(&loader->base);
	loader->base = (struct decoder){ .machine = machine,
					 .blob = &loader->base_file.blob,
					 .rank = FIRST_BASE_RANK + number };

	struct dwarves_error *error = decode(loader, &loader->base, loader->base_path);

	if (error)
		decoder_free(&loader->base);
	return error_prefix(error, "base %s", loader->base_path);
}

/* Without a base, the types of an outline are declarations. */
static struct dwarves_error *decode_with_outline(struct loader *loader, struct decoder *decoder,
						 const char *path)
{
	const struct blob *blob = decoder->blob->base;
	uint32_t *ids = calloc(blob_end_id(blob), sizeof(*ids));
	struct decoder outline = { .machine = decoder->machine,
				   .blob = blob,
				   .base = decoder->base,
				   .base_ids = ids,
				   .is_outline = true };
	struct dwarves_error *error = ids ? NULL : error_no_memory();

	if (!error && outline.base)
		error = outline_match(blob, outline.base->blob, ids);
	decoder->base = &outline;
	if (!error)
		error = decode(loader, &outline, path) ?: decode(loader, decoder, path);
	decoder->base = NULL;
	decoder_free(&outline);
	free(ids);
	return error;
}

static struct dwarves_error *load_file(struct loader *loader, const char *path, size_t number)
{
	struct btf_file file = { 0 };
	struct decoder decoder = { .blob = &file.blob, .rank = FIRST_RANK + number };
	struct dwarves_error *error = btf_file_open(path, &file);
	bool is_split = blob_is_split(&file.blob), has_outline = is_split && file.distilled.strings.count;

	if (!error && is_split && (!has_outline || loader->opts->btf_base)) {
		decoder.base = &loader->base;
		error = open_base(loader, path, &file);
	}
	if (!error && is_split)
		error = blob_link(&file.blob, has_outline ? &file.distilled : &loader->base_file.blob);
	if (!error)
		decoder.machine = machine_of(loader, &file);
	if (!error && decoder.base)
		error = decode_base(loader, decoder.machine, number);
	if (!error)
		error = has_outline ? decode_with_outline(loader, &decoder, path)
				    : decode(loader, &decoder, path);
	decoder_free(&decoder);
	btf_file_close(&file);
	return error_in_file(error, path);
}

struct dwarves_error *btf_load(struct dwarves_model *model, const char *const *paths, size_t count,
			       const struct dwarves_load_opts *opts)
{
	struct loader loader = { .model = model, .opts = opts };
	bool has_memory = true;

	for (size_t i = 0; i < count && has_memory; i++) {
		struct dwarves_error *error = load_file(&loader, paths[i], i);

		has_memory = !error || model_add_problem(model, error, FIRST_RANK + i);
	}
	forget_base(&loader);
	arena_free(&loader.paths);
	return has_memory ? NULL : error_no_memory();
}
