#include "pprobe/targets.h"

#include <errno.h>
#include <fts.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "command.h"
#include "running_kernel.h"

bool succeeded(struct dwarves_error *error)
{
	if (!error)
		return true;
	if (error->code == DWARVES_ERROR_NO_MEMORY)
		give_up(error);
	complain("%s", error->message);
	error_free(error);
	return false;
}

void require_syntax(struct dwarves_error *error)
{
	if (!succeeded(error))
		_exit(fflush(stdout) == 0 ? argp_err_exit_status : EXIT_FAILURE);
}

static const char *kept(const char *path)
{
	require_memory(path);
	return path;
}

static void find_kernel(struct targets *targets, struct probe_target_opts *opts)
{
	char *vmlinux = targets->options->vmlinux ? NULL : running_kernel_vmlinux();

	opts->path = vmlinux ? kept(path_format(&targets->arena, "%s", vmlinux)) : targets->options->vmlinux;
	free(vmlinux);
	if (!opts->path && path_exists(running_kernel_btf()))
		opts->path = running_kernel_btf();
	opts->is_running = !opts->path || strncmp(opts->path, "/sys/kernel/btf/", 16) == 0;
}

/* In the name of a module's file, '-' and '_' are the same, and a compressor's suffix may follow. */
static bool is_file_of_module(const char *file, const char *module)
{
	for (; *module; file++, module++)
		if (*file != *module && !(*file && strchr("-_", *file) && strchr("-_", *module)))
			return false;
	return strncmp(file, ".ko", 3) == 0 && strchr(".", file[3]);
}

static const char *search_modules(struct targets *targets, const char *directory, const char *module)
{
	char *const roots[] = { (char *)directory, NULL };
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	const char *path = NULL;

	require_memory(walk || errno != ENOMEM);
	for (const FTSENT *entry; walk && !path && (entry = fts_read(walk));)
		if (is_file_of_module(entry->fts_name, module))
			path = kept(path_format(&targets->arena, "%s", entry->fts_path));
	if (walk)
		fts_close(walk);
	return path;
}

static struct dwarves_error *find_module(struct targets *targets, const char *name,
					 struct probe_target_opts *opts)
{
	static const char *const directories[] = { "/usr/lib/debug/lib/modules", "/lib/modules" };
	struct utsname system;
	char *module = (char *)kept(path_format(&targets->arena, "%s", path_base(name)));

	for (char *dash = module; (dash = strchr(dash, '-'));)
		*dash = '_';
	opts->module = module;
	opts->btf_base = targets->options->vmlinux ?: running_kernel_btf();
	opts->path = strpbrk(name, "/.") ? name : NULL;
	for (size_t i = 0; !opts->path && i < ARRAY_SIZE(directories) && uname(&system) == 0; i++)
		opts->path = search_modules(
			targets, kept(path_format(&targets->arena, "%s/%s", directories[i], system.release)),
			module);

	const char *btf = kept(path_format(&targets->arena, "/sys/kernel/btf/%s", module));

	opts->path = opts->path || !path_exists(btf) ? opts->path : btf;
	opts->is_running = !opts->path || strcmp(opts->path, btf) == 0;
	if (opts->path || path_exists(kept(path_format(&targets->arena, "/sys/module/%s/initstate", module))))
		return NULL;
	return error_new("no module %s is loaded or installed: give the path of its .ko file", name);
}

/* A link to an absolute path means one in the other process's root, and not in ours. */
static const char *path_in_root(struct arena *arena, const char *root, const char *name)
{
	const char *path =
		kept(*name == '/' ? path_format(arena, "%s%s", root, name)
				  : path_format(arena, "%s/cwd/%s", kept(path_parent(arena, root)), name));
	char link[PATH_MAX];

	for (ssize_t length, hops = 0; hops < 40 && (length = readlink(path, link, sizeof(link) - 1)) > 0;
	     hops++) {
		link[length] = '\0';
		path = kept(*link == '/' ? path_format(arena, "%s%s", root, link)
					 : path_beside(arena, path, link));
	}
	return path;
}

static const char *find_on_path(struct arena *arena, const char *name)
{
	const char *directories = strchr(name, '/') || path_exists(name) ? NULL : getenv("PATH");

	for (size_t length; directories && *directories;
	     directories += length + (directories[length] == ':')) {
		length = strcspn(directories, ":");

		const char *path = kept(path_format(arena, "%.*s/%s", (int)length, directories, name));

		if (access(path, X_OK) == 0)
			return path;
	}
	return name;
}

static void find_program(struct targets *targets, const char *name, struct probe_target_opts *opts)
{
	struct arena *arena = &targets->arena;

	if (opts->root) {
		opts->path = path_in_root(arena, opts->root, name);
		return;
	}
	name = find_on_path(arena, name);
	opts->path = kept(path_resolve(arena, name));
	/* tracefs cannot take such a path, so a link to it is not followed. */
	if (*name == '/' && strpbrk(opts->path, " \t\n#"))
		opts->path = name;
}

static struct dwarves_error *open_target(struct targets *targets, struct target_name name,
					 struct probe_target **out)
{
	const struct options *options = targets->options;
	struct probe_target_opts opts = { .kind = name.kind, .source_directory = options->source_directory };
	struct dwarves_error *error = NULL;

	if (options->namespace_pid)
		opts.root =
			kept(path_format(&targets->arena, "/proc/%" PRIu64 "/root", options->namespace_pid));
	if (name.kind == PROBE_KERNEL)
		find_kernel(targets, &opts);
	else if (name.kind == PROBE_MODULE)
		error = find_module(targets, name.name, &opts);
	else
		find_program(targets, name.name, &opts);
	if (!error)
		error = probe_target_open(&opts, out);
	if (!error && options->is_verbose)
		remark("reading %s%s%s", (*out)->info.path, (*out)->no_dwarf ? ": " : "",
		       (*out)->no_dwarf ?: "");
	return error;
}

static struct probe_target *get(struct targets *targets, struct target_name name, bool is_required)
{
	struct open_target fresh = { .name = name };

	for (size_t i = 0; i < targets->opened.count; i++) {
		const struct open_target *known = &targets->opened.items[i];

		if (known->name.kind == name.kind && strcmp(known->name.name ?: "", name.name ?: "") == 0 &&
		    (known->target || !is_required))
			return known->target;
	}

	struct dwarves_error *error = open_target(targets, name, &fresh.target);

	if (error && (is_required || error->code == DWARVES_ERROR_NO_MEMORY))
		give_up(error);
	error_free(error);
	require_memory(vector_push(&targets->opened, fresh));
	return fresh.target;
}

struct probe_target *targets_require(struct targets *targets, struct target_name name)
{
	return get(targets, name, true);
}

struct probe_target *targets_try(struct targets *targets, struct target_name name)
{
	return get(targets, name, false);
}

void targets_close(struct targets *targets)
{
	for (size_t i = 0; i < targets->opened.count; i++)
		probe_target_close(targets->opened.items[i].target);
	vector_free(&targets->opened);
	arena_free(&targets->arena);
}
