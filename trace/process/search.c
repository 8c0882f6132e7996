/* Where the files of a binary may be. Each place is tried in turn, until one has the right build ID. */
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <fts.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/path.h"
#include "perf/procfs.h"
#include "process/elf_file.h"
#include "process/insides.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

struct search {
	struct binary *binary;
	struct system *system;
	const char *root; /* of the recording machine */
	struct build_id id;
	char id_text[BUILD_ID_TEXT_SIZE];
	bool wants_dwarf;
	struct found_file *found;
	struct arena arena;
	const char *refusal; /* why the first file that exists is not the one */
	struct dwarves_error *error;
};

/* Old recorders pad an ID with zeros to 20 bytes, and do not say so. */
bool build_ids_are_equal(const struct build_id *a, const struct build_id *b)
{
	return a->size && b->size && memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

const char *build_id_text(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE])
{
	text[0] = '\0';
	for (size_t i = 0; i < id->size; i++)
		snprintf(text + 2 * i, 3, "%02x", id->bytes[i]);
	return text;
}

struct dwarves_error *build_id_of_file(const char *path, struct build_id *out)
{
	Elf *elf;
	struct dwarves_error *error = elf_open_path(path, &elf);

	*out = elf ? elf_build_id(elf) : (struct build_id){ 0 };
	elf_end(elf);
	return error;
}

static bool is_over(const struct search *search)
{
	return search->found->path || search->error;
}

static bool can_run_on(unsigned machine, unsigned recording)
{
	return !recording || machine == recording || (recording == EM_X86_64 && machine == EM_386) ||
	       (recording == EM_AARCH64 && machine == EM_ARM) || (recording == EM_PPC64 && machine == EM_PPC);
}

/* NULL if @elf is of the binary. */
static const char *objection(const struct search *search, Elf *elf)
{
	if (!elf)
		return "is no ELF file, or cannot be read";

	struct build_id id = elf_build_id(elf);

	if (search->id.size && !build_ids_are_equal(&id, &search->id))
		return "is from another build";
	return can_run_on(elf_machine(elf), search->system->machine) ? NULL : "is for another machine";
}

/* A NULL @path stands for a failed allocation. */
static void try_path(struct search *search, const char *path)
{
	Elf *elf = NULL;

	if (is_over(search))
		return;
	search->error = path ? elf_open_path(path, &elf) : error_no_memory();
	if (search->error || (!elf && !is_regular_file(path)))
		return;

	const char *reason = objection(search, elf);

	if (!reason && (search->wants_dwarf ? elf_has_dwarf(elf) : elf_has_code(elf))) {
		*search->found =
			(struct found_file){ .path = system_string(search->system, path), .elf = elf };
		search->error = search->found->path ? NULL : error_no_memory();
		return;
	}
	if (reason && !search->refusal &&
	    !(search->refusal = path_format(&search->system->arena, "%s %s", path, reason)))
		search->error = error_no_memory();
	elf_end(elf);
}

#define TRY(search, ...) try_path(search, path_format(&(search)->arena, __VA_ARGS__))

const char *search_cache_path(struct system *system, struct arena *arena, const struct build_id *id,
			      const char *name)
{
	const char *cache = system->paths.cache;
	char text[BUILD_ID_TEXT_SIZE] = "";

	build_id_text(id, text);
	return path_format(arena, "%s%s/.build-id/%.2s/%s%s%s", cache ?: getenv("HOME") ?: "", cache ? "" : "/.debug",
			   text, text + 2, *name ? "/" : "", name);
}

static void try_by_id(struct search *search)
{
	static const char *const cached_names[] = { "elf", "vdso", "debug", "" };
	const char *id = search->id_text, *suffix = search->wants_dwarf ? ".debug" : "";

	if (!search->id.size)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(cached_names); i++)
		try_path(search,
			 search_cache_path(search->system, &search->arena, &search->id, cached_names[i]));
	if (*search->root)
		TRY(search, "%s" DEBUG_DIRECTORY "/.build-id/%.2s/%s%s", search->root, id, id + 2, suffix);
	TRY(search, DEBUG_DIRECTORY "/.build-id/%.2s/%s%s", id, id + 2, suffix);
}

static int ask_libdwfl(const struct search *search, Dwfl_Module *module)
{
	char *name = NULL;
	Elf *elf = NULL;
	int descriptor = search->wants_dwarf
				 ? dwfl_standard_find_debuginfo(module, NULL, NULL, 0, NULL, NULL, 0, &name)
				 : dwfl_build_id_find_elf(module, NULL, NULL, 0, &name, &elf);

	elf_end(elf);
	free(name);
	return descriptor;
}

static void try_debuginfod(struct search *search)
{
	static const Dwfl_Callbacks callbacks = { .find_elf = dwfl_build_id_find_elf,
						  .find_debuginfo = dwfl_standard_find_debuginfo };
	const char *servers = getenv("DEBUGINFOD_URLS");

	if (is_over(search) || !search->id.size || !servers || !*servers)
		return;

	Dwfl *session = dwfl_begin(&callbacks);
	Dwfl_Module *module = session ? dwfl_report_module(session, search->binary->name, 0, 1) : NULL;

	if (!module || dwfl_module_report_build_id(module, search->id.bytes, search->id.size, 0) != 0) {
		search->error = error_no_memory();
	} else {
		int descriptor = ask_libdwfl(search, module);

		/* It comes without a name, but lies in the client's cache. */
		if (descriptor >= 0) {
			try_path(search,
				 path_resolve(&search->arena,
					      path_format(&search->arena, "/proc/self/fd/%d", descriptor)));
			close(descriptor);
		}
	}
	dwfl_end(session);
}

bool search_is_of_running_kernel(const struct system *system)
{
	const struct build_id *recorded = system->kernel ? &system->kernel->binary->build_id : NULL;
	struct utsname host;

	if (system->paths.is_live)
		return true;
	if (recorded && recorded->size) {
		struct build_id running = running_build_id(NULL);

		return build_ids_are_equal(recorded, &running);
	}
	return system->release && uname(&host) == 0 && strcmp(host.release, system->release) == 0;
}

/* "" if it is not known. */
static const char *kernel_release(const struct search *search, struct utsname *host)
{
	if (search->system->release)
		return search->system->release;
	return search_is_of_running_kernel(search->system) && uname(host) == 0 ? host->release : "";
}

static void try_kernel(struct search *search, const char *root)
{
	struct utsname host;
	const char *release = kernel_release(search, &host);

	if (*release) {
		TRY(search, "%s" DEBUG_DIRECTORY "/boot/vmlinux-%s", root, release);
		TRY(search, "%s" DEBUG_DIRECTORY "/lib/modules/%s/vmlinux", root, release);
		TRY(search, "%s/boot/vmlinux-%s", root, release);
		TRY(search, "%s/lib/modules/%s/build/vmlinux", root, release);
	}
	if (search->id.size)
		TRY(search, "%s/vmlinux", *root ? root : ".");
}

/* Whether @file, such as "snd-pcm.ko.xz", is that of the module "[snd_pcm]". */
static bool is_module_file(const char *file, const char *name)
{
	for (name++; *name && *name != ']'; name++, file++)
		if (*file != *name && !(*file == '-' && *name == '_'))
			return false;
	return strncmp(file, ".ko", strlen(".ko")) == 0;
}

static void try_modules_under(struct search *search, char *directory)
{
	if (is_over(search))
		return;

	FTS *tree = directory ? fts_open((char *[]){ directory, NULL },
					 FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL)
			      : NULL;

	if (!tree) {
		search->error = !directory || errno == ENOMEM ? error_no_memory() : NULL;
		return;
	}
	for (const FTSENT *entry; !is_over(search) && (entry = fts_read(tree));)
		if (is_module_file(entry->fts_name, search->binary->name))
			try_path(search, entry->fts_path);
	fts_close(tree);
}

static void try_module(struct search *search, const char *root)
{
	const char *name = search->binary->name;
	struct utsname host;
	const char *release = kernel_release(search, &host);

	if (search->id.size)
		TRY(search, "%s/%.*s.ko", *root ? root : ".", (int)strcspn(name + 1, "]"), name + 1);
	if (!*release)
		return;
	try_modules_under(search,
			  path_format(&search->arena, "%s" DEBUG_DIRECTORY "/lib/modules/%s", root, release));
	try_modules_under(search, path_format(&search->arena, "%s/lib/modules/%s", root, release));
}

static void try_running_vdso(struct search *search)
{
	struct binary_files *files = search->binary->files;
	/* Without an ID to tell, one that lies low may be the vDSO of another ABI. */
	bool may_be_ours =
		search->id.size || (search_is_of_running_kernel(search->system) && files->start > UINT32_MAX);
	struct span image = running_vdso();

	if (is_over(search) || !may_be_ours || !image.size || files->memory_file >= 0)
		return;
	files->memory_file = memfd_create("vdso", MFD_CLOEXEC);
	if (files->memory_file >= 0 &&
	    write(files->memory_file, image.data, image.size) == (ssize_t)image.size)
		TRY(search, "/proc/self/fd/%d", files->memory_file);
	search->refusal = NULL;
}

/* The process may have another root, and its file may have been removed or replaced. */
static void try_live(struct search *search)
{
	const struct binary_files *files = search->binary->files;
	const char *const paths[] = {
		search->binary->path,
		path_format(&search->arena, "/proc/%d/root%s", files->pid, search->binary->path),
		path_format(&search->arena, "/proc/%d/map_files/%llx-%llx", files->pid,
			    (unsigned long long)files->start, (unsigned long long)files->end),
		path_format(&search->arena, "/proc/%d/exe", files->pid),
	};

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		if (!paths[i] || is_file_of_inode(paths[i], files->inode))
			try_path(search, paths[i]);
}

static void try_recorded_path(struct search *search)
{
	const char *path = search->binary->path, *deleted = strstr(path, " (deleted)");
	int length = (int)(deleted ? (size_t)(deleted - path) : strlen(path));

	/* What lies where a deleted file was is another, unless its ID says otherwise. */
	if (path[0] == '[' || (deleted && !search->id.size))
		return;
	TRY(search, "%s%s%.*s", search->root, *search->root && path[0] != '/' ? "/" : "", length, path);
	if (*search->root && search->id.size) {
		TRY(search, "%s/%s", search->root, path_base(path));
		TRY(search, "%.*s", length, path);
	}
}

static void try_in_kernel_places(struct search *search)
{
	enum binary_kind kind = search->binary->kind;
	void (*try_under)(struct search *, const char *) = kind == BINARY_KERNEL ? try_kernel : try_module;

	if (kind != BINARY_KERNEL && kind != BINARY_MODULE)
		return;
	try_under(search, search->root);
	if (*search->root && search->id.size)
		try_under(search, "");
}

static struct search start_search(struct binary *binary, struct build_id id, struct found_file *found)
{
	struct system *system = binary->files->system;
	struct search search = { .binary = binary,
				 .system = system,
				 .root = system->paths.symfs ?: "",
				 .id = id,
				 .wants_dwarf = found == &binary->files->debug,
				 .found = found };

	build_id_text(&id, search.id_text);
	return search;
}

struct dwarves_error *search_code(struct binary *binary)
{
	struct binary_files *files = binary->files;
	struct search search = start_search(binary, binary->build_id, &files->code);
	const struct search_paths *paths = &files->system->paths;

	if (binary->kind == BINARY_KERNEL && paths->vmlinux)
		try_path(&search, paths->vmlinux);
	if (binary->kind == BINARY_USER && paths->is_live)
		try_live(&search);
	/* Its own place comes first, since its debug files and its split DWARF are found from there. */
	try_recorded_path(&search);
	try_by_id(&search);
	try_in_kernel_places(&search);
	if (binary->kind == BINARY_VDSO)
		try_running_vdso(&search);
	try_debuginfod(&search);
	arena_free(&search.arena);

	const char *absence =
		binary->kind == BINARY_KERNEL ? "its vmlinux was not found" : "its file was not found";

	binary->problem = files->code.path ? NULL : search.refusal ?: absence;
	binary->is_unverified = files->code.path && !search.id.size && binary->kind != BINARY_VDSO &&
				!is_file_of_inode(files->code.path, files->inode);
	return search.error;
}

static void try_debug_link(struct search *search, const char *path)
{
	GElf_Word crc;
	const char *link = dwelf_elf_gnu_debuglink(search->binary->files->code.elf, &crc);
	const char *directory = path_parent(&search->arena, path);

	if (!directory) {
		try_path(search, NULL);
		return;
	}
	if (link) {
		TRY(search, "%s%s/%s", search->root, directory, path_base(link));
		TRY(search, "%s%s/.debug/%s", search->root, directory, path_base(link));
		TRY(search, "%s" DEBUG_DIRECTORY "%s/%s", search->root, directory, path_base(link));
	}
	TRY(search, "%s" DEBUG_DIRECTORY "%s.debug", search->root, path);
	TRY(search, "%s" DEBUG_DIRECTORY "%s", search->root, path);
}

/* Without a build ID, libdwarves finds the debug file by its link, and checks its CRC. */
struct dwarves_error *search_debug(struct binary *binary)
{
	struct binary_files *files = binary->files;

	if (!files->code.elf || elf_has_dwarf(files->code.elf))
		return NULL;

	struct search search = start_search(binary, elf_build_id(files->code.elf), &files->debug);

	if (!search.id.size)
		return NULL;
	try_by_id(&search);
	if (binary->path[0] == '/')
		try_debug_link(&search, binary->path);
	try_in_kernel_places(&search);
	try_debuginfod(&search);
	arena_free(&search.arena);
	return search.error;
}
