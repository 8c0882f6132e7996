/* The kernel and its modules: who they are, and the symbols by which the running kernel finds their code. */
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include "command.h"
#include "tracer.h"

/* As kbuild derives it from the file's. */
static char *module_name(const char *path)
{
	const char *base = basename(path);
	char *name = text_format("%.*s", (int)strcspn(base, "."), base);

	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

static struct image identify(const char *path)
{
	struct image image = { .path = path };
	int descriptor = open(path, O_RDONLY | O_CLOEXEC);

	errno = 0;

	Elf *elf = descriptor < 0 ? NULL : dwelf_elf_begin(descriptor);
	GElf_Ehdr header = { 0 };
	const void *build_id = NULL;

	require_memory(errno != ENOMEM);
	if (!elf || !gelf_getehdr(elf, &header))
		exit_on(error_new("%s: not a kernel or a module in ELF format: name vmlinux, not vmlinuz",
				  path));
	if (!arguments_are_known(header.e_machine))
		exit_on(error_new("%s: only x86-64 and arm64 kernels can be traced", path));

	ssize_t size = dwelf_elf_gnu_build_id(elf, &build_id);

	require_memory(size > 0 || errno != ENOMEM);
	if (size <= 0 || (size_t)size > sizeof(image.build_id))
		exit_on(error_new("%s: no build ID to recognize it by when it runs: link with --build-id",
				  path));
	memcpy(image.build_id, build_id, size);
	image.build_id_size = size;
	image.machine = header.e_machine;
	image.module = header.e_type == ET_REL ? module_name(path) : NULL;
	elf_end(elf);
	close(descriptor);
	return image;
}

struct image *image_of(struct tracer *tracer, const struct dwarves_place *place)
{
	for (size_t i = 0; i < tracer->images.count; i++)
		if (strcmp(tracer->images.items[i].path, place->input) == 0)
			return &tracer->images.items[i];
	return NULL;
}

static int compare_symbols(const void *one, const void *other)
{
	const struct dwarves_symbol *const *a = one, *const *b = other;

	return strcmp((*a)->name, (*b)->name);
}

const struct dwarves_symbol *image_symbol(const struct image *image, const char *name)
{
	const struct dwarves_symbol *key = &(struct dwarves_symbol){ .name = name };
	const struct dwarves_symbol *const *found =
		image->symbols.count ? bsearch(&key, image->symbols.items, image->symbols.count, sizeof(key),
					       compare_symbols)
				     : NULL;

	return found ? *found : NULL;
}

/* The anchor of a section is its first function whose name no other symbol has. */
static void choose_anchors(struct image *image)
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
		if (!anchor || symbol->place->offset < anchor->place->offset)
			require_memory(map_put(&image->anchors, section, symbol));
	}
}

static void add_image(struct tracer *tracer, const char *path)
{
	struct image image = identify(path);

	for (size_t i = 0; i < tracer->images.count; i++) {
		const struct image *other = &tracer->images.items[i];

		if (strcmp(other->module ? other->module : "", image.module ? image.module : "") == 0)
			exit_on(error_new("%s and %s are both %s: name only one", other->path, path,
					  image.module ? image.module : "kernels"));
	}
	require_memory(vector_push(&tracer->images, image));
}

void images_read(struct tracer *tracer)
{
	const struct dwarves_symbol *symbol;
	const char *input = NULL;
	struct image *image = NULL;

	elf_version(EV_CURRENT);
	for (size_t i = 0; i < tracer->options.files.count; i++)
		add_image(tracer, tracer->options.files.items[i]);
	for (size_t i = 0; (symbol = dwarves_model_symbol(tracer->model, i)); i++) {
		if (symbol->place->input != input)
			image = image_of(tracer, symbol->place);
		input = symbol->place->input;
		if (image)
			require_memory(vector_push(&image->symbols, symbol));
	}
	for (size_t i = 0; i < tracer->images.count; i++) {
		image = &tracer->images.items[i];
		vector_sort(&image->symbols, compare_symbols);
		if (!image->module && !image_symbol(image, "linux_banner"))
			exit_on(error_new("%s: not a Linux kernel: name vmlinux", image->path));
		choose_anchors(image);
		safety_prepare(image);
	}
}
