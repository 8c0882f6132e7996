/* For --record: the files that describe what is to be traced. */
#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text_file.h"
#include "command.h"
#include "dwarves_file.h"
#include "process/permissions.h"
#include "running_kernel.h"
#include "tracer.h"

#define NOT_FOUND_STATUS 127
#define DELETED " (deleted)"

static bool is_same_file(const char *one, const char *other)
{
	struct stat a, b;

	return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* Takes over @path. */
static void add_once(name_list *files, char *path)
{
	for (size_t i = 0; i < files->count; i++)
		if (is_same_file(files->items[i], path)) {
			free(path);
			return;
		}
	require_memory(vector_push(files, path));
}

/* Whether its DWARF knows the name, if only as a declaration. */
static bool knows_type(const char *path, const char *name)
{
	struct dwarves_file *file = NULL;
	const struct dwarves_type *const *types;
	size_t count = 0;

	dwarves_error_free(dwarves_file_open(path, NULL, &file)
				   ?: dwarves_file_types(file, name, &types, &count));
	dwarves_file_close(file);
	return count;
}

/* ---- Programs ---- */

/* As the shell would find it, to be freed; or NULL. */
static char *find_command(const char *name)
{
	const char *search = getenv("PATH") ?: "/bin:/usr/bin";

	if (strchr(name, '/'))
		return path_exists(name) ? text_format("%s", name) : NULL;
	for (const char *end; search; search = *end ? end + 1 : NULL) {
		end = strchrnul(search, ':');

		char *path =
			text_format("%.*s%s%s", (int)(end - search), search, end > search ? "/" : "", name);

		if (access(path, X_OK) == 0)
			return path;
		free(path);
	}
	return NULL;
}

void require_command(const char *name)
{
	char *path = find_command(name);

	if (!path) {
		complain("%s: command not found", name);
		exit(NOT_FOUND_STATUS);
	}
	free(path);
}

/* A bare name is sought here first. */
static char *find_program(const char *name)
{
	char *path = path_exists(name) ? NULL : find_command(name);

	return path ?: text_format("%s", name);
}

/*
 * The file of a line of /proc/PID/maps, by a path that leads to the very inode: the process may be in a
 * container, and the file may have been replaced.
 */
static char *mapped_file(pid_t pid, const char *line)
{
	const char *path = strchr(line, '/');
	size_t length = strlen(path);

	if (length > strlen(DELETED) && strcmp(path + length - strlen(DELETED), DELETED) == 0)
		return text_format("/proc/%d/map_files/%.*s", pid, (int)strcspn(line, " "),
				   line + strspn(line, "0"));

	char *rooted = text_format("/proc/%d/root%s", pid, path);

	if (!is_same_file(rooted, path))
		return rooted;
	free(rooted);
	return text_format("%s", path);
}

/* Those of its program and libraries that know the struct. If none does, the program, to be told why. */
static void add_files_of_process(struct options *options)
{
	char *path = text_format("/proc/%d/maps", options->pid), *text = NULL;
	struct dwarves_error *error = text_file_read(path, &text);

	if (error && dwarves_error_errno(error) == ENOENT)
		give_up(error_new("there is no process %d", options->pid));
	if (error && dwarves_error_errno(error) == EACCES)
		give_up(permission_error(NEED_OTHERS_PROCESS, EACCES, "%s", path));
	exit_on(error);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		char permissions[5] = "";

		if (sscanf(line, "%*s %4s", permissions) != 1 || permissions[2] != 'x' || !strchr(line, '/'))
			continue;

		char *file = mapped_file(options->pid, line);

		if (knows_type(file, options->class_name))
			add_once(&options->files, file);
		else
			free(file);
	}
	if (!options->files.count)
		add_once(&options->files, text_format("/proc/%d/exe", options->pid));
	free(text);
	free(path);
}

/* ---- The kernel ---- */

static int is_module_btf(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && strcmp(entry->d_name, "vmlinux") != 0;
}

/* Returns the number of modules. */
static size_t add_btf(name_list *files)
{
	const char *vmlinux = running_kernel_btf();
	int length = (int)(path_base(vmlinux) - vmlinux);
	char *directory = text_format("%.*s.", length, vmlinux);
	struct dirent **entries = NULL;
	/* Only in sysfs is it certain that the neighbours are the modules. */
	int count = strncmp(vmlinux, "/sys/", strlen("/sys/"))
			    ? 0
			    : scandir(directory, &entries, is_module_btf, alphasort);

	require_memory(vector_push(files, text_format("%s", vmlinux)));
	for (int i = 0; i < count; i++) {
		require_memory(
			vector_push(files, text_format("%.*s%s", length, vmlinux, entries[i]->d_name)));
		free(entries[i]);
	}
	free(entries);
	free(directory);
	return files->count - 1;
}

static bool is_unlinked(const char *path)
{
	struct dwarves_file *file = NULL;

	exit_on(dwarves_file_open(path, NULL, &file));

	bool answer = dwarves_file_info(file)->is_unlinked;

	dwarves_file_close(file);
	return answer;
}

/* The user has named debug files. If they are all modules, the kernel's own is sought. */
static void complete_debug_files(name_list *files)
{
	for (size_t i = 0; i < files->count; i++)
		if (!is_unlinked(files->items[i]))
			return;

	char *vmlinux = running_kernel_vmlinux();

	if (vmlinux)
		require_memory(vector_push(files, vmlinux));
}

static void choose_kernel_files(struct options *options)
{
	char *vmlinux = options->uses_btf ? NULL : running_kernel_vmlinux();
	size_t modules = add_btf(&options->files);

	/* A module's struct is in that module's BTF, which is at hand. */
	if (!vmlinux || (modules && !knows_type(vmlinux, options->class_name))) {
		free(vmlinux);
		if (!path_exists(options->files.items[0]))
			give_up(error_new(
				"%s: the kernel has no BTF, and its debug file is not installed: name it, or "
				"sudo apt install linux-image-$(uname -r)-dbg",
				options->files.items[0]));
		options->source = FROM_KERNEL_BTF;
		return;
	}
	if (modules)
		remark("using %s, without the loaded modules (%zu): name their debug files, or use --btf",
		       vmlinux, modules);
	names_free(&options->files);
	require_memory(vector_push(&options->files, vmlinux));
}

void targets_find(struct options *options)
{
	if (options->programs.count || options->pid)
		options->source = FROM_PROGRAMS;
	for (size_t i = 0; i < options->programs.count; i++)
		add_once(&options->files, find_program(options->programs.items[i]));
	if (options->pid && !options->files.count)
		add_files_of_process(options);
	if (options->source == FROM_PROGRAMS)
		return;
	if (options->files.count)
		complete_debug_files(&options->files);
	else
		choose_kernel_files(options);
}
