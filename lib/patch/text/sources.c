#include "patch/text/sources.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/text_file.h"

/* In sources->by_path: nothing is there. */
static const struct source no_file;

struct dwarves_error *sources_start(struct sources *sources, struct pool *pool, const char *directory)
{
	*sources = (struct sources){ .pool = pool, .is_given = directory };
	if (directory && !(sources->root = pool_real_path(pool, directory)))
		return error_in_file(error_from_errno(errno), directory);
	return pool->has_failed ? error_no_memory() : NULL;
}

void sources_free(struct sources *sources)
{
	map_free(&sources->by_path);
}

static const char *below(const char *root, const char *path)
{
	if (!root || !path)
		return NULL;

	size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);

	return strncmp(path, root, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

const char *sources_below_root(const struct sources *sources, const char *path)
{
	return below(sources->root, path);
}

/* A compiler takes a lone carriage return for a line end, and patch(1) does not. */
static bool has_lone_carriage_return(const char *text)
{
	for (const char *at = strchr(text, '\r'); at; at = strchr(at + 1, '\r'))
		if (at[1] != '\n')
			return true;
	return false;
}

/* By the custom of saying so at the top. An edit would last only until the generator runs again. */
static bool is_generated(const char *text)
{
	char top[512];

	snprintf(top, sizeof(top), "%s", text);
	return strcasestr(top, "generated") &&
	       (strcasestr(top, "do not edit") || strcasestr(top, "do not modify") ||
		strcasestr(top, "automatically generated") || strcasestr(top, "auto-generated") ||
		strcasestr(top, "@generated"));
}

static void read_source(struct pool *pool, struct source *source)
{
	struct out bytes = { 0 };
	struct dwarves_error *error = text_file_read_bytes(source->real_path, &bytes);
	size_t size = bytes.length;

	if (error) {
		source->fault = pool_absorb(pool, error);
		out_discard(&bytes);
		return;
	}
	source->text = pool_keep(pool, &bytes);
	source->length = strlen(source->text);
	if (source->length != size)
		source->fault = "its file has a null byte, which a patch cannot hold";
	else if (is_generated(source->text))
		source->fault = "its file says that it is generated, so an edit would not last";
	else if (has_lone_carriage_return(source->text))
		source->fault = "its file has a carriage return without a line feed, a line end that a patch "
				"cannot hold";
}

static struct source *find_or_load(struct sources *sources, const char *path)
{
	struct pool *pool = sources->pool;
	struct stat status;
	const char *real =
		stat(path, &status) == 0 && S_ISREG(status.st_mode) ? pool_real_path(pool, path) : NULL;
	struct source *source = real ? map_get(&sources->by_path, key_of_string(real, 0)) : NULL;

	if (!real || source)
		return source;
	source = pool_alloc(pool, sizeof(*source));
	if (!source || !pool_push(pool, &sources->files, source) ||
	    !pool_put(pool, &sources->by_path, key_of_string(real, 0), source))
		return NULL;
	source->real_path = real;
	source->path = below(sources->root, real);
	read_source(pool, source);
	return source;
}

struct source *sources_at(struct sources *sources, const char *path)
{
	uint64_t key = key_of_string(path, 0);
	struct source *source = map_get(&sources->by_path, key);

	if (!source) {
		source = find_or_load(sources, path);
		pool_put(sources->pool, &sources->by_path, key, source ?: &no_file);
	}
	return source == &no_file ? NULL : source;
}

struct source *sources_recorded(struct sources *sources, const char *path)
{
	struct source *source = sources_at(sources, path);

	if (!sources->is_given || (source && source->path))
		return source;
	/* The longest tail of the recorded path that names a file. */
	for (const char *tail = path; tail && *tail; tail = strchr(tail + 1, '/')) {
		struct source *moved =
			sources_at(sources, pool_format(sources->pool, "%s/%s", sources->root, tail));

		if (moved && moved->path)
			return moved;
	}
	return source;
}

/* Builds outside the source tree are served too, if the current directory is its top. */
static void choose_root(struct sources *sources, const char *directory, const struct source *source)
{
	const char *candidates[] = { directory, "." };

	for (size_t i = 0; i < ARRAY_SIZE(candidates) && !sources->root; i++) {
		const char *root = pool_real_path(sources->pool, candidates[i]);

		if (!below(root, source->real_path) || strcmp(root, "/") == 0)
			continue;
		sources->root = root;
		for (size_t j = 0; j < sources->files.count; j++)
			sources->files.items[j]->path = below(root, sources->files.items[j]->real_path);
	}
}

struct source *sources_open(struct sources *sources, const struct dwarves_position *position,
			    const char **why)
{
	const char *directory = position->directory ?: ".";
	struct source *source =
		sources_recorded(sources, pool_join(sources->pool, directory, position->file));

	if (source)
		choose_root(sources, directory, source);
	if (source && source->path)
		return source;
	if (source || sources->is_given)
		*why = pool_format(sources->pool, "its source is not under %s", sources->root ?: directory);
	else
		*why = pool_format(sources->pool, "its source is gone from %s", directory);
	return NULL;
}

const struct token *source_tokens(struct pool *pool, struct source *source)
{
	if (!source->tokens.count)
		source->tokens = tokenize(pool, source->text ?: "");
	return source->tokens.items;
}

static int compare_starts(const void *start, const void *token)
{
	return COMPARE((const char *)start, ((const struct token *)token)->start);
}

const struct token *source_token_at(struct pool *pool, struct source *source, uint64_t offset)
{
	const struct token *tokens = source_tokens(pool, source);

	return offset < source->length ? bsearch(source->text + offset, tokens, source->tokens.count - 1,
						 sizeof(*tokens), compare_starts)
				       : NULL;
}

void source_add_edit(struct pool *pool, struct source *source, struct edit edit)
{
	edit.sequence = source->edits.count;
	pool_push(pool, &source->edits, edit);
}
