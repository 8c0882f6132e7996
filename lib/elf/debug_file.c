#include "elf/debug_file.h"

#include "elf/dwarf_sections.h"

struct dwarves_error *debug_file_open(const struct source *source, const struct debug_open_opts *opts,
				      struct debug_file **out, bool *lacks_dwarf)
{
	struct debug_backing *backing = calloc(1, sizeof(*backing));

	*lacks_dwarf = false;
	if (!backing)
		return error_no_memory();
	backing->file.backing = backing;
	backing->file.path = strdup(source->path);

	struct dwarves_error *error =
		backing->file.path ? object_open_source(source, &backing->object) : error_no_memory();
	enum dwarf_family family = dwarf_sections_best(&backing->object);

	*lacks_dwarf = !error && !family;
	if (*lacks_dwarf)
		error = error_new("no debug info: compile with -g");
	if (!error)
		error = dwarf_sections_load(backing, family, opts);
	if (error)
		debug_file_close(&backing->file);
	else
		*out = &backing->file;
	return error;
}

struct dwarves_error *debug_file_open_package(const struct debug_file *file,
					      const struct debug_open_opts *opts, struct debug_file **out)
{
	(void)file, (void)opts;
	*out = NULL;
	return NULL;
}

struct dwarves_error *debug_file_open_split(const struct debug_file *file, const char *name,
					    const char *directory, const struct debug_open_opts *opts,
					    bool (*is_wanted)(const struct debug_file *, void *),
					    void *context, struct debug_file **out)
{
	(void)file, (void)directory, (void)opts, (void)is_wanted, (void)context, (void)out;
	return error_new("%s: split DWARF is not read yet", name);
}

void debug_file_release(const struct debug_file *file, struct span bytes)
{
	image_release(&file->backing->object.image, bytes);
}

void debug_file_close(struct debug_file *file)
{
	if (!file)
		return;

	struct debug_backing *backing = file->backing;

	debug_file_close(file->supplement);
	for (size_t i = 0; backing->contents && i < backing->object.section_count; i++)
		image_close(&backing->contents[i]);
	free(backing->contents);
	object_close(&backing->object);
	object_close(&backing->stripped);
	free((char *)backing->source.path);
	free((char *)file->path);
	free(file->unit_sections);
	free(backing);
}
