/* Finding .dwo files and .dwp packages. elfutils 0.188 knows neither packages nor -gsplit-dwarf=single. */
#include "base/path.h"
#include "elf/candidates.h"

static void try_package_of(struct candidates *candidates, const char *path)
{
	candidates_try_path(candidates, path ? path_format(&candidates->arena, "%s.dwp", path) : NULL);
}

struct dwarves_error *debug_file_open_package(const struct debug_file *file,
					      const struct debug_open_opts *opts, struct debug_file **out)
{
	struct candidates candidates = { FAMILY_SPLIT, opts };
	const char *named = file->backing->source.path;
	const char *suffix = strrchr(file->path, '.');

	try_package_of(&candidates, named);
	try_package_of(&candidates, path_resolve(&candidates.arena, named));
	try_package_of(&candidates, file->path);
	if (suffix && !strcmp(suffix, ".debug"))
		try_package_of(&candidates, path_format(&candidates.arena, "%.*s", (int)(suffix - file->path),
							file->path));
	return candidates_finish(&candidates, out);
}

/* @recorded is @name under the directory of compilation. The build tree may have moved since. */
static void try_near(struct candidates *candidates, const char *neighbour, const char *name,
		     const char *recorded)
{
	struct arena *arena = &candidates->arena;

	candidates_try_path(candidates, path_beside(arena, neighbour, name));
	if (recorded && *recorded != '/')
		candidates_try_path(candidates, path_beside(arena, neighbour, recorded));
	candidates_try_path(candidates, path_beside(arena, neighbour, path_base(name)));
}

struct dwarves_error *debug_file_open_split(const struct debug_file *file, const char *name,
					    const char *directory, const struct debug_open_opts *opts,
					    debug_file_check *check, void *context, struct debug_file **out)
{
	const struct debug_backing *backing = file->backing;
	struct candidates candidates = { FAMILY_SPLIT, opts, check, context };
	bool is_relative = *name != '/' && directory && *directory;
	const char *recorded = is_relative ? path_format(&candidates.arena, "%s/%s", directory, name) : name;

	if (!recorded)
		return error_no_memory();
	/* -gsplit-dwarf=single leaves the sections in the object, wherever that is now. */
	if (backing->object.is_relocatable && dwarf_sections_present(&backing->object, FAMILY_SPLIT))
		candidates_try_source(&candidates, &backing->source);
	candidates_try_path(&candidates, recorded);
	if (!candidates.found)
		try_near(&candidates, backing->source.path, name, recorded);
	if (!candidates.found)
		try_near(&candidates, path_resolve(&candidates.arena, file->path), name, recorded);
	if (!candidates.found && !candidates.error)
		candidates.error = error_with_code(
			DWARVES_ERROR_NO_DEBUG_INFO,
			"split debug file %s is missing: restore it, put it or a .dwp package "
			"beside this file, or compile without -gsplit-dwarf",
			recorded);
	return candidates_finish(&candidates, out);
}
