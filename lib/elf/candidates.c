#include "elf/candidates.h"

#include "base/path.h"

void candidates_note_error(struct candidates *candidates, struct dwarves_error *error)
{
	if (candidates->error && error->code != DWARVES_ERROR_NO_MEMORY) {
		error_free(error);
		return;
	}
	error_free(candidates->error);
	candidates->error = error;
}

struct dwarves_error *debug_file_refuse_stale(void)
{
	return error_with_code(DWARVES_ERROR_NO_DEBUG_INFO,
			       "does not match, being from another build: rebuild or reinstall both");
}

static struct dwarves_error *load_candidate(const struct candidates *candidates,
					    struct debug_backing *backing)
{
	struct dwarves_error *error = object_open_source(&backing->source, &backing->object);

	if (error)
		return error;
	/* dwz's shared file may hold nothing but strings, so only split files must have units. */
	if (candidates->family == FAMILY_SPLIT && !dwarf_sections_present(&backing->object, FAMILY_SPLIT))
		return error_new("holds no split DWARF: rebuild it");
	error = dwarf_sections_load(backing, candidates->family, candidates->opts);
	return error || !candidates->check ? error : candidates->check(&backing->file, candidates->context);
}

void candidates_try_source(struct candidates *candidates, const struct source *source)
{
	if (candidates->found)
		return;

	struct debug_backing *backing = backing_new(source);
	struct dwarves_error *error = backing ? load_candidate(candidates, backing) : error_no_memory();

	if (!error) {
		candidates->found = &backing->file;
		return;
	}
	candidates_note_error(candidates, error_in_file(error, source->path));
	debug_file_close(backing ? &backing->file : NULL);
}

void candidates_try_path(struct candidates *candidates, const char *path)
{
	if (!path)
		candidates_note_error(candidates, error_no_memory());
	else if (!candidates->found && path_exists(path))
		candidates_try_source(candidates, &(struct source){ .path = path });
}

struct dwarves_error *candidates_finish(struct candidates *candidates, struct debug_file **out)
{
	arena_free(&candidates->arena);
	*out = candidates->found;
	if (!*out)
		return candidates->error;
	error_free(candidates->error);
	return NULL;
}
