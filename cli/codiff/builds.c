#include "codiff/builds.h"

#include <ar.h>
#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/util.h"
#include "base/workers.h"
#include "command.h"

struct search {
	name_list files;
	name_list bare; /* compiled, but without debug information */
};

static bool has_suffix(const char *name, const char *suffix)
{
	size_t length = strlen(name);

	return length >= strlen(suffix) && strcmp(name + length - strlen(suffix), suffix) == 0;
}

/* Split DWARF is read through the file that refers to it. */
static bool is_compiled(const char *path)
{
	static const char *const compressed[] = { ".ko.gz", ".ko.xz", ".ko.zst" };
	char magic[SARMAG] = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(compressed); i++)
		if (has_suffix(path, compressed[i]))
			return true;
	if (has_suffix(path, ".dwo") || has_suffix(path, ".dwp"))
		return false;

	FILE *file = fopen(path, "rbe");

	if (!file) {
		complain("%s: %s", path, strerror(errno));
		return false;
	}

	bool is_read = fread(magic, sizeof(magic), 1, file) == 1;

	fclose(file);
	return is_read && (memcmp(magic, ELFMAG, SELFMAG) == 0 || memcmp(magic, ARMAG, SARMAG) == 0);
}

/* A file that has none is no fault in a directory, but any other problem is left for the real load to tell.
 */
static bool lacks_debug_info(const char *path)
{
	struct dwarves_load_opts opts = { .size = sizeof(opts), .jobs = 1, .first_unit_only = true };
	struct dwarves_model *model;

	exit_on(dwarves_model_load(&path, 1, &opts, &model));

	const struct dwarves_error *problem = dwarves_model_error(model, 0);
	bool lacks = problem && dwarves_error_code(problem) == DWARVES_ERROR_NO_DEBUG_INFO;

	dwarves_model_free(model);
	return lacks;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.' || strcmp(entry->d_name, ".libs") == 0;
}

static int compare_entries(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

static void search_directory(struct search *search, const char *directory);

/* Takes over @path. Symbolic links are passed over: in a build they are other names for its files. */
static void search_entry(struct search *search, char *path)
{
	struct stat status;

	if (lstat(path, &status) != 0) {
		complain("%s: %s", path, strerror(errno));
	} else if (S_ISDIR(status.st_mode)) {
		search_directory(search, path);
	} else if (S_ISREG(status.st_mode) && is_compiled(path)) {
		name_list *list = lacks_debug_info(path) ? &search->bare : &search->files;

		require_memory(vector_push(list, path));
		return;
	}
	free(path);
}

static void search_directory(struct search *search, const char *directory)
{
	struct dirent **entries;
	int count = scandir(directory, &entries, is_visible, compare_entries);

	if (count < 0) {
		complain("%s: %s", directory, strerror(errno));
		return;
	}
	for (int i = 0; i < count; i++) {
		char *path;

		require_memory(asprintf(&path, "%s%s%s", directory, has_suffix(directory, "/") ? "" : "/",
					entries[i]->d_name) >= 0);
		search_entry(search, path);
		free(entries[i]);
	}
	free((void *)entries);
}

static name_list files_of(const char *path)
{
	struct search search = { 0 };
	struct stat status;

	if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode)) {
		char *copy = strdup(path);

		require_memory(copy && vector_push(&search.files, copy));
		return search.files;
	}
	search_directory(&search, path);
	if (!search.files.count)
		complain("%s: no file in this directory has debug info: compile with -g", path);
	else if (search.bare.count == 1)
		remark("%s: passed over, as it has no debug info", search.bare.items[0]);
	else if (search.bare.count)
		remark("%s and %zu more: passed over, as they have no debug info", search.bare.items[0],
		       search.bare.count - 1);
	names_free(&search.bare);
	return search.files;
}

struct build {
	name_list files;
	struct dwarves_load_opts opts;
	struct dwarves_model *model;
	struct dwarves_error *error;
};

struct loads {
	struct build builds[2];
	size_t next;
};

static void *load_builds(void *context)
{
	struct loads *loads = context;

	for (size_t i;
	     (i = __atomic_fetch_add(&loads->next, 1, __ATOMIC_RELAXED)) < ARRAY_SIZE(loads->builds);) {
		struct build *build = &loads->builds[i];

		if (build->files.count)
			build->error = dwarves_model_load((const char *const *)build->files.items,
							  build->files.count, &build->opts, &build->model);
	}
	return NULL;
}

/* Side by side, each with half the threads, since every load starts and ends with work that only one can do.
 */
void builds_load(struct inputs *inputs, const char *const paths[2], unsigned parts,
		 struct dwarves_model *models[2])
{
	unsigned jobs = inputs->load.jobs ?: workers_available();
	struct loads loads = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(loads.builds); i++) {
		loads.builds[i] = (struct build){ files_of(paths[i]), inputs_load_opts(inputs) };
		loads.builds[i].opts.parts = parts;
		loads.builds[i].opts.jobs = (jobs + 1) / 2;
	}
	/* The two keep pace, so one speaks for both. */
	inputs_show_progress(inputs, &loads.builds[1].opts);
	exit_on(workers_run(min_u64(jobs, 2), load_builds, &loads));
	progress_end(&inputs->progress);
	for (size_t i = 0; i < ARRAY_SIZE(loads.builds); i++) {
		exit_on(loads.builds[i].error);
		models[i] = loads.builds[i].model;
		if (models[i])
			complain_of_problems(models[i]);
		names_free(&loads.builds[i].files);
	}
}
