#include "elf/debug_file.h"

#include <stdio.h>

#include "base/path.h"
#include "elf/dwarf_sections.h"
#include "elf/search.h"
#include "elf/supplement.h"

#define PACKAGE_CURE "install its -dbg or debuginfo package, or set DEBUGINFOD_URLS"

/* .gnu_debuglink holds a name, padding to four bytes, and a CRC. */
static struct dwarves_error *read_debug_link(const struct object *object, struct debug_request *request)
{
	const struct section *section = object_section_named(object, ".gnu_debuglink");
	struct packed_section packed;

	if (!section)
		return NULL;

	struct dwarves_error *error = object_locate_section(object, section, &packed);
	struct cursor cursor = cursor_at(packed.bytes, 0, object->target.big_endian);

	if (error)
		return error;

	const char *name = cursor_string(&cursor);

	cursor_skip(&cursor, -(strlen(name) + 1) % 4);
	request->link = path_base(name);
	request->crc = cursor_unsigned(&cursor, 4);
	if (cursor.overrun || packed.format || !*request->link)
		return error_with_code(DWARVES_ERROR_NO_DEBUG_INFO,
				       "no debug info, and section .gnu_debuglink is damaged");
	return NULL;
}

static struct dwarves_error *explain_absence(const struct debug_request *request, struct arena *arena)
{
	char id[2 * LONGEST_BUILD_ID + 1] = "";

	for (size_t i = 0; i < request->build_id.size; i++)
		snprintf(id + 2 * i, 3, "%02x", request->build_id.data[i]);
	if (!request->link)
		return error_with_code(DWARVES_ERROR_NO_DEBUG_INFO,
				       "no debug info: compile with -g; or, for build ID %s, " PACKAGE_CURE,
				       id);

	const char *neighbour = path_beside(arena, request->origin, request->link);

	if (!neighbour)
		return error_no_memory();
	if (path_exists(neighbour) && strcmp(request->link, path_base(request->origin)) != 0)
		return error_with_code(
			DWARVES_ERROR_NO_DEBUG_INFO,
			"no debug info: debug file %s does not match, being damaged or from another "
			"build: rebuild or reinstall both",
			neighbour);
	if (!*id)
		return error_with_code(
			DWARVES_ERROR_NO_DEBUG_INFO,
			"no debug info: debug file %s is missing: put it beside this file, or install its "
			"-dbg or debuginfo package",
			request->link);
	return error_with_code(DWARVES_ERROR_NO_DEBUG_INFO,
			       "no debug info: debug file %s (build ID %s) is missing: put it beside this "
			       "file, " PACKAGE_CURE,
			       request->link, id);
}

/* Replace backing->object, which has no DWARF, by the debug file that it leads to. */
static struct dwarves_error *open_separate_file(struct debug_backing *backing, bool *lacks_dwarf)
{
	struct debug_request request = { backing->source.path, backing->object.build_id };
	struct dwarves_error *error = read_debug_link(&backing->object, &request);
	struct image image = { 0 };
	const char *path = NULL;

	if (!error && (request.link || request.build_id.size))
		error = search_debug_file(&backing->object, &request, &backing->paths, &image, &path);
	if (error)
		return error;
	if (!path) {
		*lacks_dwarf = !request.link;
		/* That is what plain -g gives with Debian's avr-gcc 5: see test_stabs_are_named. */
		if (!request.link && object_section_named(&backing->object, ".stab"))
			return error_with_code(DWARVES_ERROR_NO_DEBUG_INFO,
					       "the debug info is STABS, not DWARF: compile with -gdwarf-4");
		return request.link || request.build_id.size
			       ? explain_absence(&request, &backing->paths)
			       : error_with_code(DWARVES_ERROR_NO_DEBUG_INFO,
						 "no debug info: compile with -g");
	}
	backing->file.path = path;
	backing->stripped = backing->object;
	error = object_open(&image, &backing->object);
	if (!error && !dwarf_sections_best(&backing->object))
		return error_with_code(DWARVES_ERROR_NO_DEBUG_INFO, "no debug info: compile with -g");
	return error;
}

static struct dwarves_error *load(struct debug_backing *backing, const struct debug_open_opts *opts,
				  bool *lacks_dwarf)
{
	struct dwarves_error *error = object_open_source(&backing->source, &backing->object);

	if (!error && !dwarf_sections_best(&backing->object))
		error = open_separate_file(backing, lacks_dwarf);
	if (!error)
		error = dwarf_sections_load(backing, dwarf_sections_best(&backing->object), opts);
	if (!error)
		error = supplement_open(backing, opts);
	return backing->stripped.elf ? error_prefix(error, "debug file %s", backing->file.path) : error;
}

struct dwarves_error *debug_file_open(const struct source *source, const struct debug_open_opts *opts,
				      struct debug_file **out, bool *lacks_dwarf)
{
	struct debug_backing *backing = backing_new(source);

	*lacks_dwarf = false;
	if (!backing)
		return error_no_memory();

	struct dwarves_error *error = load(backing, opts, lacks_dwarf);

	if (error)
		debug_file_close(&backing->file);
	else
		*out = &backing->file;
	return error;
}
