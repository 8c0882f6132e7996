/*
 * Which files a unit can include.
 *
 * The debug info cannot tell which units need to be parsed, since a compiler leaves out a type that only an
 * assertion or a cast mentions. So we follow the #include lines, all of them, without a preprocessor.
 */
#include <dirent.h>
#include <errno.h>

#include "base/path.h"
#include "patch/build/build.h"

/* Limits on the search for headers that the flags do not lead to. */
enum {
	MOST_TREE_DEPTH = 16,
	MOST_TREE_FILES = 200000
};

struct include {
	const char *name;
	bool is_quoted;
};

struct include_list {
	VECTOR(struct include) includes;
	const char *directory;
	bool has_computed;
};

struct tree_file {
	const char *path;
	const struct tree_file *next;
};

/* In search->resolved: nothing was found. */
static const struct source nowhere;

static const struct include_list *includes_of(struct pool *pool, struct source *source)
{
	struct include_list *list = source->includes ? NULL : pool_alloc(pool, sizeof(*list));

	if (!list)
		return source->includes;
	source->includes = list;
	list->directory =
		pool_text(pool, source->real_path, strrchr(source->real_path, '/') - source->real_path);
	for (const char *at = source->text; at && (at = strchr(at, '#'));) {
		const char *word = skip_blanks(at + 1), *before = skip_blanks(line_start(source->text, at));
		bool starts_line =
			before == at || (before == source->text && before + strlen("\xef\xbb\xbf") == at);

		at = strchrnul(at, '\n');
		if (!starts_line || strncmp(word, "include", strlen("include")) != 0)
			continue;

		const char *open = skip_blanks(word + strcspn(word, " \t\"<\n"));

		if (*open == '"' || *open == '<')
			pool_push(pool, &list->includes,
				  (struct include){
					  .name = pool_text(pool, open + 1, strcspn(open + 1, "\">\n")),
					  .is_quoted = *open == '"' });
		else
			list->has_computed = true;
	}
	return list;
}

static void index_directory(struct include_search *search, const char *path, unsigned depth)
{
	struct pool *pool = &search->patch->pool;
	DIR *directory = opendir(path);

	pool_require(pool, directory || errno != ENOMEM);
	for (const struct dirent *entry;
	     directory && search->tree.count < MOST_TREE_FILES && (entry = readdir(directory));) {
		const char *extension = strrchr(entry->d_name, '.');

		if (*entry->d_name == '.' ||
		    (entry->d_type != DT_DIR && extension && strchr("od", extension[1]) && !extension[2]))
			continue;

		uint64_t key = key_of_string(entry->d_name, 0);
		struct tree_file file = { .path = pool_join(pool, path, entry->d_name),
					  .next = map_get(&search->tree, key) };

		if (entry->d_type != DT_DIR)
			pool_put(pool, &search->tree, key, arena_copy(&pool->arena, &file, sizeof(file)));
		else if (depth < MOST_TREE_DEPTH && *file.path)
			index_directory(search, file.path, depth + 1);
	}
	if (directory)
		closedir(directory);
}

static void index_tree(struct include_search *search)
{
	struct dwarves_patch *patch = search->patch;
	struct map seen = { 0 };

	search->has_tree = true;
	index_directory(search, patch->sources.root, 0);
	for (size_t i = 0; i < patch->model->listed.count; i++) {
		const struct dwarves_position *position = &patch->model->listed.items[i]->listing->position;

		if (!position->file || map_get(&seen, (uintptr_t)position->file) ||
		    !pool_put(&patch->pool, &seen, (uintptr_t)position->file, patch))
			continue;

		struct source *source = sources_recorded(
			&patch->sources, pool_join(&patch->pool, position->directory ?: ".", position->file));

		if (source)
			pool_put(&patch->pool, &search->used_directories,
				 key_of_memory(source->real_path,
					       path_base(source->real_path) - source->real_path, 0),
				 patch);
	}
	map_free(&seen);
}

/* The directory under the root that has @include. One that the build took types from is the likelier. */
static const char *guess_directory(struct include_search *search, const struct include *include,
				   bool *is_best_used)
{
	struct pool *pool = &search->patch->pool;
	const char *best = NULL;
	size_t length = strlen(include->name);

	if (!search->has_tree)
		index_tree(search);
	for (const struct tree_file *file =
		     map_get(&search->tree, key_of_string(path_base(include->name), 0));
	     file; file = file->next) {
		size_t whole = strlen(file->path);
		bool is_used = map_get(&search->used_directories,
				       key_of_memory(file->path, path_base(file->path) - file->path, 0));

		if (whole <= length || file->path[whole - length - 1] != '/' ||
		    strcmp(file->path + whole - length, include->name) != 0)
			continue;
		if (!best || (COMPARE(*is_best_used, is_used) ?: COMPARE(whole, strlen(best)) ?: strcmp(file->path, best)) < 0) {
			best = file->path;
			*is_best_used = is_used;
		}
	}
	if (!best)
		return NULL;
	return pool_text(pool, best, strlen(best) - length - 1);
}

static struct source *find_in(struct include_search *search, const char *directory, const char *name)
{
	struct dwarves_patch *patch = search->patch;
	uint64_t key = key_of_string(name, key_of_string(directory, 0));
	struct source *source = map_get(&search->resolved, key);

	if (!source) {
		source = sources_at(&patch->sources, pool_join(&patch->pool, directory, name));
		pool_put(&patch->pool, &search->resolved, key, source ?: &nowhere);
	}
	return source == &nowhere ? NULL : source;
}

static struct source *resolve(struct include_search *search, struct build_unit *unit, const char *beside,
			      const struct include *include)
{
	struct source *source = include->is_quoted ? find_in(search, beside, include->name) : NULL;

	for (size_t i = 0; !source && i < unit->include_directories.count; i++)
		source = find_in(search, unit->include_directories.items[i], include->name);
	if (source || unit->has_exact_flags)
		return source;

	bool is_used = false;
	const char *guessed = guess_directory(search, include, &is_used);

	if (!guessed)
		return NULL;
	/* A tree often has stand-ins for system headers, such as a stdint.h for compilers that lack one. */
	flags_add_include_directory(search->patch, unit, is_used ? "-I" : "-idirafter", guessed);
	return find_in(search, guessed, include->name);
}

static void reach(struct dwarves_patch *patch, struct source *source, source_vector *reached)
{
	if (!source || source->visit == patch->visits)
		return;
	source->visit = patch->visits;
	pool_push(&patch->pool, reached, source);
}

bool includes_follow(struct include_search *search, struct build_unit *unit, source_vector *reached)
{
	struct dwarves_patch *patch = search->patch;
	bool is_whole = true;

	patch->visits++;
	reached->count = 0;
	reach(patch, unit->source, reached);
	for (size_t i = 0; i < unit->forced_includes.count; i++)
		reach(patch,
		      resolve(search, unit, ".",
			      &(struct include){ .name = unit->forced_includes.items[i], .is_quoted = true }),
		      reached);
	for (size_t i = 0; i < reached->count; i++) {
		const struct include_list *list = includes_of(&patch->pool, reached->items[i]);

		for (size_t j = 0; list && j < list->includes.count; j++)
			reach(patch, resolve(search, unit, list->directory, &list->includes.items[j]),
			      reached);
		is_whole &= list && !list->has_computed;
	}
	return is_whole;
}

void include_search_free(struct include_search *search)
{
	map_free(&search->resolved);
	map_free(&search->tree);
	map_free(&search->used_directories);
}
