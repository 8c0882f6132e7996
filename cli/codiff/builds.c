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
#include "dwarves_totals.h"

enum file_kind {
	FILE_OTHER,
	FILE_OBJECT, /* or an archive */
	FILE_LINKED,
};

static bool has_suffix(const char *name, const char *suffix)
{
	size_t length = strlen(name);

	return length >= strlen(suffix) && strcmp(name + length - strlen(suffix), suffix) == 0;
}

/* Split DWARF is read through the file that refers to it. */
static enum file_kind kind_of(const char *path)
{
	static const char *const compressed[] = { ".ko.gz", ".ko.xz", ".ko.zst" };
	unsigned char start[EI_NIDENT + sizeof(Elf32_Half)] = { 0 }; /* up to e_type */

	for (size_t i = 0; i < ARRAY_SIZE(compressed); i++)
		if (has_suffix(path, compressed[i]))
			return FILE_LINKED;
	if (has_suffix(path, ".dwo") || has_suffix(path, ".dwp"))
		return FILE_OTHER;

	FILE *file = fopen(path, "rbe");

	if (!file) {
		complain("%s: %s", path, strerror(errno));
		return FILE_OTHER;
	}

	bool is_read = fread(start, 1, sizeof(start), file) >= SARMAG;

	fclose(file);
	if (is_read && memcmp(start, ARMAG, SARMAG) == 0)
		return FILE_OBJECT;
	if (!is_read || memcmp(start, ELFMAG, SELFMAG) != 0)
		return FILE_OTHER;

	unsigned type = start[EI_NIDENT + (start[EI_DATA] == ELFDATA2MSB)];

	return type != ET_REL || has_suffix(path, ".ko") ? FILE_LINKED : FILE_OBJECT;
}

static void add_copy(name_list *list, const char *path)
{
	char *copy = strdup(path);

	require_memory(copy && vector_push(list, copy));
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

static void search_directory(struct build *build, const char *directory);

/* Symbolic links are passed over: in a build they are other names for its files. */
static void search_entry(struct build *build, const char *path)
{
	struct stat status;

	if (lstat(path, &status) != 0) {
		complain("%s: %s", path, strerror(errno));
		return;
	}

	enum file_kind kind = S_ISREG(status.st_mode) ? kind_of(path) : FILE_OTHER;

	if (S_ISDIR(status.st_mode))
		search_directory(build, path);
	if (kind != FILE_OTHER)
		add_copy(lacks_debug_info(path) ? &build->bare : &build->described, path);
	if (kind == FILE_LINKED)
		add_copy(&build->linked, path);
}

static void search_directory(struct build *build, const char *directory)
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
		search_entry(build, path);
		free(path);
		free(entries[i]);
	}
	free((void *)entries);
}

void builds_find(const char *const paths[2], struct build builds[2])
{
	for (size_t i = 0; i < 2; i++) {
		struct stat status;

		builds[i] = (struct build){ .path = paths[i],
					    .is_directory =
						    stat(paths[i], &status) == 0 && S_ISDIR(status.st_mode) };
		if (builds[i].is_directory)
			search_directory(&builds[i], paths[i]);
		else
			add_copy(&builds[i].described, paths[i]);
	}
}

void builds_free(struct build builds[2])
{
	for (size_t i = 0; i < 2; i++) {
		names_free(&builds[i].described);
		names_free(&builds[i].bare);
		names_free(&builds[i].linked);
	}
}

struct load {
	VECTOR(const char *) files;
	struct dwarves_load_opts opts;
	struct dwarves_model *model;
	struct dwarves_error *error;
};

struct loads {
	struct load sides[2];
	size_t next;
};

static void add_files(struct load *load, const name_list *files)
{
	for (size_t i = 0; i < files->count; i++)
		require_memory(vector_push(&load->files, files->items[i]));
}

static void *load_sides(void *context)
{
	struct loads *loads = context;

	for (size_t i;
	     (i = __atomic_fetch_add(&loads->next, 1, __ATOMIC_RELAXED)) < ARRAY_SIZE(loads->sides);) {
		struct load *load = &loads->sides[i];

		if (load->files.count)
			load->error = dwarves_model_load(load->files.items, load->files.count, &load->opts,
							 &load->model);
	}
	return NULL;
}

/* Side by side, each with half the threads: every load starts and ends with work that only one can do. */
static void run_loads(struct inputs *inputs, struct loads *loads, const unsigned parts[2],
		      struct dwarves_model *models[2])
{
	unsigned jobs = inputs->load.jobs ?: workers_available();

	for (size_t i = 0; i < 2; i++) {
		loads->sides[i].opts = inputs_load_opts(inputs);
		loads->sides[i].opts.parts = parts[i];
		loads->sides[i].opts.jobs = (jobs + 1) / 2;
	}
	/* The two keep pace, so one speaks for both. */
	inputs_show_progress(inputs, &loads->sides[1].opts);
	exit_on(workers_run(min_u64(jobs, 2), load_sides, loads));
	progress_end(&inputs->progress);
	for (size_t i = 0; i < 2; i++) {
		exit_on(loads->sides[i].error);
		models[i] = loads->sides[i].model;
		if (models[i])
			complain_of_problems(models[i]);
		vector_free(&loads->sides[i].files);
	}
}

static void tell_of_bare(const struct build *build, bool with_bare)
{
	const char *rest = with_bare ? "; the abi gate checks symbols alone there" : "";

	if (!build->described.count)
		complain("%s: no file in this directory has debug info: compile with -g", build->path);
	else if (build->bare.count == 1)
		remark("%s: passed over, as it has no debug info%s", build->bare.items[0], rest);
	else if (build->bare.count)
		remark("%s and %zu more: passed over, as they have no debug info%s", build->bare.items[0],
		       build->bare.count - 1, rest);
}

void builds_load(struct inputs *inputs, const struct build builds[2], unsigned parts, bool with_bare,
		 struct dwarves_model *models[2])
{
	struct loads loads = { 0 };
	unsigned side_parts[2] = { parts, parts };

	for (size_t i = 0; i < 2; i++) {
		tell_of_bare(&builds[i], with_bare);
		add_files(&loads.sides[i], &builds[i].described);
		if (with_bare && builds[i].bare.count) {
			add_files(&loads.sides[i], &builds[i].bare);
			side_parts[i] |= DWARVES_LOAD_WITHOUT_DWARF;
		}
	}
	run_loads(inputs, &loads, side_parts, models);
}

void builds_load_bytes(struct inputs *inputs, const struct build builds[2], struct dwarves_model *models[2])
{
	const unsigned parts = DWARVES_TOTALS_PARTS | DWARVES_LOAD_WITHOUT_DWARF;
	struct loads loads = { 0 };

	for (size_t i = 0; i < 2; i++) {
		add_files(&loads.sides[i], builds[i].linked.count ? &builds[i].linked : &builds[i].described);
		if (!builds[i].linked.count)
			add_files(&loads.sides[i], &builds[i].bare);
		if (!loads.sides[i].files.count)
			complain("%s: this directory has no compiled file", builds[i].path);
	}
	run_loads(inputs, &loads, (const unsigned[]){ parts, parts }, models);
}
