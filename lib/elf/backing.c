#include "elf/backing.h"

#include "base/path.h"

struct debug_backing *backing_new(const struct source *source)
{
	struct debug_backing *backing = calloc(1, sizeof(*backing));

	if (!backing)
		return NULL;
	backing->file.backing = backing;
	backing->source = *source;
	backing->source.name = NULL;
	backing->file.path = backing->source.path = path_format(&backing->paths, "%s", source->path);
	if (backing->file.path)
		return backing;
	free(backing);
	return NULL;
}

void debug_file_release(const struct debug_file *file, struct span bytes)
{
	if (!file->backing->module.has_written_pages)
		image_release(&file->backing->object.image, bytes);
}

struct dwarves_error *debug_file_check_unchanged(const struct debug_file *file)
{
	const struct debug_backing *backing = file->backing;
	struct dwarves_error *error = image_check_unchanged(&backing->object.image, file->path);

	if (!error && file->supplement)
		return error_prefix(debug_file_check_unchanged(file->supplement), "shared dwz file %s",
				    file->supplement->path);
	return backing->stripped.elf ? error_prefix(error, "debug file %s", file->path) : error;
}

void debug_file_close(struct debug_file *file)
{
	if (!file)
		return;

	struct debug_backing *backing = file->backing;

	debug_file_close(file->supplement);
	module_close(&backing->module);
	for (size_t i = 0; backing->contents && i < backing->object.section_count; i++)
		image_close(&backing->contents[i]);
	for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
		image_close(&backing->joined[i]);
	free(backing->contents);
	free(file->unit_sections);
	object_close(&backing->object);
	object_close(&backing->stripped);
	arena_free(&backing->paths);
	free(backing);
}
