/* The files to probe: who they are, and the symbols by which the running kernel finds their code. */
#include <elf.h>
#include <string.h>

#include "dwarves_file.h"
#include "methods/planner.h"

/* As kbuild derives it from the file's. NULL when out of memory. */
static const char *module_name(struct arena *arena, const char *path)
{
	const char *base = path_base(path);
	char *name = path_format(arena, "%.*s", (int)strcspn(base, "."), base);

	for (char *dash = name; dash && (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

static struct dwarves_error *take_identity(struct probe_plan *plan, const struct dwarves_file_info *info,
					   struct probe_image *image)
{
	if (!arguments_are_known(info->machine))
		return error_with_code(DWARVES_ERROR_UNSUPPORTED,
				       "only x86-64 and arm64 kernels can be traced");
	if (!info->build_id || info->build_id_size > sizeof(image->build_id))
		return error_new("no build ID to recognize it by when it runs: link with --build-id");
	memcpy(image->build_id, info->build_id, info->build_id_size);
	image->build_id_size = info->build_id_size;
	image->machine = info->machine;
	if (info->is_unlinked && !(image->module = module_name(&plan->arena, image->path)))
		return error_no_memory();
	return NULL;
}

static struct dwarves_error *take_program(const struct dwarves_file *file, struct probe_image *image)
{
	const struct dwarves_file_info *info = dwarves_file_info(file);
	uint64_t address;

	if (!arguments_are_known(info->machine) || info->word_size != 8 || info->is_big_endian)
		return error_with_code(DWARVES_ERROR_UNSUPPORTED,
				       "only 64-bit programs for x86-64 and arm64 can be traced");
	if (info->is_unlinked)
		return error_new("an object file: name the program or shared library that it is linked into");
	if (dwarves_file_section_address(file, ".go.buildinfo", &address) ||
	    dwarves_file_section_address(file, ".gopclntab", &address))
		return error_with_code(
			DWARVES_ERROR_UNSUPPORTED,
			"a Go program cannot be traced: its stacks move, and its functions start "
			"again when they do");
	image->machine = info->machine;
	image->module = path_base(image->path);
	return NULL;
}

/* The files of /sys/kernel/btf are named for their modules, and tell their machine only through a type. */
static void identify_btf(const struct probe_plan *plan, struct probe_image *image)
{
	unsigned word_size;

	image->machine = dwarves_type_machine(plan->class, &word_size);
	image->module = plan->images.count ? path_base(image->path) : NULL;
}

static struct dwarves_error *identify(struct probe_plan *plan, struct probe_image *image)
{
	struct dwarves_file *file = NULL;

	if (plan->source == FROM_KERNEL_BTF) {
		identify_btf(plan, image);
		if (arguments_are_known(image->machine))
			return NULL;
		return error_with_code(DWARVES_ERROR_UNSUPPORTED,
				       "only x86-64 and arm64 kernels can be traced");
	}

	struct dwarves_error *error = dwarves_file_open(image->path, NULL, &file);

	if (error)
		return error;
	if (plan->source == FROM_PROGRAMS) {
		image->file = file;
		return error_in_file(take_program(file, image), image->path);
	}
	error = error_in_file(take_identity(plan, dwarves_file_info(file), image), image->path);
	dwarves_file_close(file);
	return error;
}

struct probe_image *image_of(struct probe_plan *plan, const char *path)
{
	for (size_t i = 0; i < plan->images.count; i++)
		if (strcmp(plan->images.items[i].path, path) == 0)
			return &plan->images.items[i];
	return NULL;
}

static int compare_symbols(const void *one, const void *other)
{
	const struct dwarves_symbol *const *a = one, *const *b = other;

	return strcmp((*a)->name, (*b)->name);
}

const struct dwarves_symbol *image_symbol(const struct probe_image *image, const char *name)
{
	const struct dwarves_symbol *key = &(struct dwarves_symbol){ .name = name };
	const struct dwarves_symbol *const *found =
		image->symbols.count ? bsearch(&key, image->symbols.items, image->symbols.count, sizeof(key),
					       compare_symbols)
				     : NULL;

	return found ? *found : NULL;
}

/* The anchor of a section is its first function whose name no other symbol has. */
static bool choose_anchors(struct probe_image *image)
{
	const struct dwarves_symbol **symbols = image->symbols.items;

	for (size_t i = 0; i < image->symbols.count; i++) {
		const struct dwarves_symbol *symbol = symbols[i], *anchor;
		uintptr_t section = (uintptr_t)symbol->place->section;

		/* Kallsyms leaves out the symbols of padding and of type hashes. */
		if (symbol->type != STT_FUNC || !section || strncmp(symbol->name, "__pfx_", 6) == 0 ||
		    strncmp(symbol->name, "__cfi_", 6) == 0 ||
		    (i && compare_symbols(&symbols[i], &symbols[i - 1]) == 0) ||
		    (i + 1 < image->symbols.count && compare_symbols(&symbols[i], &symbols[i + 1]) == 0))
			continue;
		anchor = map_get(&image->anchors, section);
		if ((!anchor || symbol->place->offset < anchor->place->offset) &&
		    !map_put(&image->anchors, section, symbol))
			return false;
	}
	return true;
}

static struct dwarves_error *add_image(struct probe_plan *plan, const char *path)
{
	struct probe_image image = { .path = path };
	struct dwarves_error *error = identify(plan, &image);

	for (size_t i = 0; !error && !image.file && i < plan->images.count; i++) {
		const struct probe_image *other = &plan->images.items[i];

		if (strcmp(other->module ?: "", image.module ?: "") == 0)
			error = error_new("%s and %s are both %s: name only one", other->path, path,
					  image.module ?: "kernels");
	}
	if (!error && !vector_push(&plan->images, image))
		error = error_no_memory();
	if (error)
		dwarves_file_close(image.file);
	return error;
}

static bool share_out_symbols(struct probe_plan *plan)
{
	const struct dwarves_symbol *symbol;
	const char *input = NULL;
	struct probe_image *image = NULL;

	for (size_t i = 0; (symbol = dwarves_model_symbol(plan->model, i)); i++) {
		if (symbol->place->input != input)
			image = image_of(plan, symbol->place->input);
		input = symbol->place->input;
		if (image && !vector_push(&image->symbols, symbol))
			return false;
	}
	return true;
}

static struct dwarves_error *study_symbols(const struct probe_plan *plan, struct probe_image *image)
{
	vector_sort(&image->symbols, compare_symbols);
	if (plan->source == FROM_PROGRAMS)
		return NULL;
	if (plan->source == FROM_KERNEL_DWARF && !image->module && !image_symbol(image, "linux_banner"))
		return error_in_file(error_new("not a Linux kernel: name vmlinux"), image->path);
	return choose_anchors(image) && safety_prepare(plan, image) ? NULL : error_no_memory();
}

struct dwarves_error *images_add(struct probe_plan *plan, const struct probe_request *request)
{
	struct dwarves_error *error = NULL;

	for (size_t i = 0; !error && i < request->path_count; i++)
		error = add_image(plan, request->paths[i]);
	return error;
}

struct dwarves_error *images_study(struct probe_plan *plan)
{
	struct dwarves_error *error = share_out_symbols(plan) ? NULL : error_no_memory();

	for (size_t i = 0; !error && i < plan->images.count; i++)
		error = study_symbols(plan, &plan->images.items[i]);
	return error;
}
