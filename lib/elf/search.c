#include "elf/search.h"

#include <elfutils/libdwfl.h>

#include "base/path.h"

/*
 * libdwfl searches only on the way to loading something: DWARF, of which it inflates every section, or a
 * symbol table that the file lacks, which costs nothing. So we ask it for the symbols of this stand-in, an
 * ELF file that has the build ID and nothing else.
 */
struct stand_in {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	Elf64_Nhdr note;
	char owner[sizeof(ELF_NOTE_GNU)];
	uint8_t build_id[LONGEST_BUILD_ID];
};

struct search {
	const struct debug_request *request;
	struct arena *arena;
	struct image *image;
	const char *path;
	struct dwarves_error *error;
};

static void make_stand_in(struct span build_id, struct stand_in *file)
{
	const uint8_t byte_order = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? ELFDATA2MSB : ELFDATA2LSB;

	*file = (struct stand_in){
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, byte_order,
					 EV_CURRENT },
			    .e_type = ET_DYN,
			    .e_version = EV_CURRENT,
			    .e_phoff = offsetof(struct stand_in, segment),
			    .e_ehsize = sizeof(file->header),
			    .e_phentsize = sizeof(file->segment),
			    .e_phnum = 1 },
		.segment = { .p_type = build_id.size ? PT_NOTE : PT_NULL,
			     .p_offset = offsetof(struct stand_in, note),
			     .p_filesz =
				     sizeof(file->note) + sizeof(file->owner) + round_up(build_id.size, 4) },
		.note = { sizeof(file->owner), build_id.size, NT_GNU_BUILD_ID },
		.owner = ELF_NOTE_GNU,
	};
	if (build_id.size)
		memcpy(file->build_id, build_id.data, build_id.size);
}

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

static int find_and_keep(Dwfl_Module *module, void **user_data, const char *module_name, Dwarf_Addr base,
			 const char *file_name, const char *link, GElf_Word crc, char **found_name)
{
	struct search *search = *user_data;
	const struct debug_request *request = search->request;

	(void)link, (void)crc; /* the stand-in has none */

	int descriptor = dwfl_standard_find_debuginfo(module, user_data, module_name, base, file_name,
						      request->link, request->crc, found_name);

	if (descriptor >= 0 && !search->path && !search->error)
		keep_file(search, descriptor, *found_name);
	return descriptor;
}

static struct dwarves_error *run_search(Dwfl *session, struct stand_in *stand_in, struct search *search)
{
	Dwfl_Module *module = dwfl_report_offline_memory(session, "", search->request->origin,
							 (char *)stand_in, sizeof(*stand_in));
	void **user_data;

	if (!module || dwfl_report_end(session, NULL, NULL))
		return error_new("cannot search for debug files: %s", dwfl_errmsg(-1));
	dwfl_module_info(module, &user_data, NULL, NULL, NULL, NULL, NULL, NULL);
	*user_data = search;
	dwfl_module_getsymtab(module);
	return search->error;
}

struct dwarves_error *search_debug_file(const struct debug_request *request, struct arena *arena,
					struct image *image, const char **path)
{
	struct search search = { request, arena, image };
	struct stand_in stand_in;

	*path = NULL;
	if (request->build_id.size > LONGEST_BUILD_ID)
		return error_new("the build ID is damaged, or longer than %d bytes", LONGEST_BUILD_ID);
	make_stand_in(request->build_id, &stand_in);

	char *directories = list_directories(arena, request->origin);
	const Dwfl_Callbacks callbacks = { .find_debuginfo = find_and_keep, .debuginfo_path = &directories };
	Dwfl *session = directories ? dwfl_begin(&callbacks) : NULL;

	if (!session)
		return error_no_memory();

	struct dwarves_error *error = run_search(session, &stand_in, &search);

	dwfl_end(session);
	*path = search.path;
	return error;
}
