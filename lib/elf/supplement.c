#include "elf/supplement.h"

#include "base/path.h"
#include "elf/candidates.h"
#include "elf/search.h"

struct link {
	struct image section; /* owns what follows */
	const char *name;     /* NULL if there is no link */
	struct span id;	      /* a build ID, or the checksum of .debug_sup */
	bool is_standard;     /* from .debug_sup, not .gnu_debugaltlink */
	bool is_supplement;   /* the section says that its own file is the supplement */
};

static struct dwarves_error *read_link(const struct object *object, struct link *link)
{
	const struct section *standard = object_section_named(object, ".debug_sup");
	const struct section *section =
		standard ? standard : object_section_named(object, ".gnu_debugaltlink");

	*link = (struct link){ .is_standard = standard };
	if (!section)
		return NULL;

	struct dwarves_error *error = object_read_section(object, section, false, &link->section);
	struct cursor cursor = cursor_at(link->section.bytes, 0, object->target.big_endian);

	if (error)
		return error;
	if (standard) {
		cursor_skip(&cursor, 2); /* the version */
		link->is_supplement = cursor_unsigned(&cursor, 1);
	}
	link->name = cursor_string(&cursor);
	link->id.size = standard ? cursor_uleb(&cursor) : cursor_left(&cursor);
	link->id.data = cursor.at;
	if (!cursor_skip(&cursor, link->id.size) || cursor.overrun || (!standard && !link->id.size))
		return error_new("section %s is damaged", section->name);
	return NULL;
}

static bool same_bytes(struct span a, struct span b)
{
	return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

static struct dwarves_error *check_link(const struct debug_file *candidate, void *context)
{
	const struct object *object = &candidate->backing->object;
	const struct link *link = context;
	struct link own;

	if (!link->is_standard)
		return same_bytes(object->build_id, link->id) ? NULL : debug_file_refuse_stale();

	struct dwarves_error *error = read_link(object, &own);

	if (!error && !(own.is_supplement && same_bytes(own.id, link->id)))
		error = debug_file_refuse_stale();
	image_close(&own.section);
	return error;
}

static void try_recorded_name(struct candidates *candidates, const char *path, const char *name)
{
	struct arena *arena = &candidates->arena;
	const char *resolved = path_resolve(arena, path);

	candidates_try_path(candidates, path_beside(arena, resolved, name));
	candidates_try_path(candidates, path_beside(arena, path, name));
	/* The package may be unpacked under any directory above the file. */
	for (const char *root = resolved; *name == '/' && root && *root == '/';) {
		root = path_parent(arena, root);
		candidates_try_path(candidates, root ? path_format(arena, "%s%s", root, name) : NULL);
	}
	candidates_try_path(candidates, path_beside(arena, resolved, path_base(name)));
}

static void try_build_id(struct candidates *candidates, const struct debug_file *file, struct span build_id)
{
	const char *path;
	struct dwarves_error *error = search_supplement(file->backing, build_id, &candidates->arena, &path);

	if (error)
		candidates_note_error(candidates, error);
	else if (path)
		candidates_try_path(candidates, path);
}

static struct dwarves_error *follow_link(struct debug_file *file, struct link *link,
					 const struct debug_open_opts *opts)
{
	struct candidates candidates = { FAMILY_PLAIN, opts, check_link, link };

	try_recorded_name(&candidates, file->path, link->name);
	if (!candidates.found && !link->is_standard)
		try_build_id(&candidates, file, link->id);

	struct dwarves_error *error = candidates_finish(&candidates, &file->supplement);

	if (error || file->supplement)
		return error_prefix(error, "shared dwz file");
	return error_with_code(
		DWARVES_ERROR_NO_DEBUG_INFO,
		"shared dwz file %s is missing: restore it, install the -dbg or debuginfo package that "
		"has it, or set DEBUGINFOD_URLS",
		link->name);
}

struct dwarves_error *supplement_open(struct debug_backing *backing, const struct debug_open_opts *opts)
{
	struct link link;
	struct dwarves_error *error = read_link(&backing->object, &link);

	if (!error && link.name && !link.is_supplement)
		error = follow_link(&backing->file, &link, opts);
	image_close(&link.section);
	return error;
}
