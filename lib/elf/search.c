#include "elf/search.h"

#include "base/path.h"
#include "elf/dwarf_sections.h"

struct search {
	const struct debug_request *request;
	struct arena *arena;
	struct image *image;
	bool was_asked;
	const char *path;
	struct dwarves_error *error;
};

/* libdwfl's syntax. A package that is only unpacked has its debug directory under a directory above it. */
static char *list_directories(struct arena *arena, const char *origin)
{
	char *list = path_format(arena, ":.debug:" SYSTEM_DEBUG_DIRECTORY);

	for (const char *root = path_resolve(arena, origin); list && root && *root == '/';) {
		root = path_parent(arena, root);

		const char *directory = root ? path_format(arena, "%s" SYSTEM_DEBUG_DIRECTORY, root) : NULL;

		if (!directory)
			return NULL;
		if (*root && !strchr(root, ':') && path_exists(directory))
			list = path_format(arena, "%s:%s", list, directory);
	}
	return list;
}

static void keep_file(struct search *search, int descriptor, const char *name)
{
	struct arena *arena = search->arena;

	/* A file from debuginfod comes without a name. */
	search->path = name ? path_format(arena, "%s", name)
			    : path_resolve(arena, path_format(arena, "/proc/self/fd/%d", descriptor));
	search->error = search->path ? image_map_descriptor(descriptor, search->image) : error_no_memory();
}

static int ask_libdwfl(Dwfl_Module *handle, const char *link, char **name,
		       const struct debug_request *request)
{
	/* The standard search passes over a supplement's build ID, unless the file has one of its own. */
	int descriptor =
		request->link ? -1 : dwfl_build_id_find_debuginfo(handle, NULL, NULL, 0, NULL, NULL, 0, name);

	if (descriptor >= 0)
		return descriptor;
	free(*name);
	*name = NULL;

	const char *base = link ? path_base(link) : NULL;

	return dwfl_standard_find_debuginfo(handle, NULL, NULL, 0, request->origin, request->link ?: base,
					    request->crc, name);
}

static int find_and_keep(Dwfl_Module *handle, const char *link, char **name, void *context)
{
	struct search *search = context;

	if (search->was_asked)
		return -1;
	search->was_asked = true;

	int descriptor = ask_libdwfl(handle, link, name, search->request);

	if (descriptor >= 0)
		keep_file(search, descriptor, *name);
	return descriptor;
}

/* False when out of memory. */
static bool prepare(struct module *module, struct search *search)
{
	module->find = find_and_keep;
	module->find_context = search;
	module->directories = list_directories(search->arena, search->request->origin);
	search->was_asked = false;
	return module->directories;
}

/*
 * libdwfl searches only on the way to loading something: DWARF, of which it would inflate every section, or a
 * symbol table that the file lacks, which costs nothing. So we hide the file's own, and ask for symbols.
 */
static bool seek_symbols(const struct object *object, struct search *search)
{
	const struct section *symbols = object_section_of_type(object, SHT_SYMTAB);
	bool writes = symbols || object->is_relocatable;
	struct module module;
	bool is_ready = module_open(&module, object, writes ? MODULE_WRITES_HEADERS : MODULE_READS) &&
			prepare(&module, search) && (!symbols || module_hide_section(&module, symbols));

	if (is_ready)
		dwfl_module_getsymtab(module.handle);
	module_close(&module);
	return is_ready;
}

/* libdwfl seeks a supplement once it has loaded the DWARF that names it. */
static bool seek_supplement(const struct debug_backing *backing, struct search *search)
{
	struct module module;
	bool is_ready = dwarf_sections_lend(backing, &module) && prepare(&module, search);

	if (is_ready)
		module_load_dwarf(&module);
	module_close(&module);
	return is_ready;
}

/*
 * libdwfl takes a failed allocation for a file that is not there, so a search that is in vain is made twice;
 * but not if it asks a server.
 */
static unsigned attempts(void)
{
	return getenv("DEBUGINFOD_URLS") ? 1 : 2;
}

static struct dwarves_error *check_build_id(struct span build_id)
{
	if (build_id.size <= LONGEST_BUILD_ID)
		return NULL;
	return error_new("the build ID is damaged, or longer than %d bytes", LONGEST_BUILD_ID);
}

struct dwarves_error *search_debug_file(const struct object *object, const struct debug_request *request,
					struct arena *arena, struct image *image, const char **path)
{
	struct search search = {
		.request = request, .arena = arena, .image = image, .error = check_build_id(request->build_id)
	};

	for (unsigned left = attempts(); left && !search.path && !search.error; left--)
		if (!seek_symbols(object, &search))
			search.error = error_no_memory();
	*path = search.path;
	return search.error;
}

struct dwarves_error *search_supplement(const struct debug_backing *backing, struct span build_id,
					struct arena *arena, const char **path)
{
	const struct debug_request request = { .origin = backing->file.path, .build_id = build_id };
	struct image image = { 0 };
	struct search search = {
		.request = &request, .arena = arena, .image = &image, .error = check_build_id(build_id)
	};

	for (unsigned left = attempts(); left && !search.path && !search.error; left--)
		if (!seek_supplement(backing, &search))
			search.error = error_no_memory();
	image_close(&image);
	*path = search.path;
	return search.error;
}
