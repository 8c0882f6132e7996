#include "patch/text/sources.h"

#include <errno.h>
#include <sys/stat.h>

#include "command.h"
#include "names.h"

void sources_start(struct sources *sources, const char *directory)
{
	*sources = (struct sources){ .is_given = directory };
	if (directory && !(sources->root = realpath(directory, NULL)))
		give_up(error_prefix(error_from_errno(errno), "%s", directory));
}

static char *join(const char *directory, const char *path)
{
	char *joined;

	require_memory(asprintf(&joined, "%s%s%s", directory, *directory ? "/" : "", path) >= 0);
	return joined;
}

/* What follows @root in @path, or NULL if it lies elsewhere. Both are real paths, or NULL. */
static const char *below(const char *root, const char *path)
{
	size_t length = root && path ? strlen(root) : 0;

	return length && strncmp(path, root, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

/* The real path of a file that exists, or NULL. */
static char *find_file(const char *directory, const char *path)
{
	char *joined = join(directory, path), *real = realpath(joined, NULL);
	struct stat status;

	require_memory(real || errno != ENOMEM);
	free(joined);
	if (real && stat(real, &status) == 0 && S_ISREG(status.st_mode))
		return real;
	free(real);
	return NULL;
}

/* In a tree that has moved, the longest tail of the recorded path that names a file. */
static char *find_moved(const char *root, const char *recorded)
{
	for (const char *tail = recorded; tail; tail = strchr(tail + 1, '/')) {
		char *real = find_file(root, tail);

		if (below(root, real))
			return real;
		free(real);
	}
	return NULL;
}

/* Builds outside the source tree are served too, if pahole runs at its top. */
static void choose_root(struct sources *sources, const char *directory, const char *real)
{
	const char *candidates[] = { directory, "." };

	for (size_t i = 0; i < ARRAY_SIZE(candidates) && !sources->root; i++) {
		char *root = realpath(candidates[i], NULL);

		require_memory(root || errno != ENOMEM);
		if (below(root, real))
			sources->root = root;
		else
			free(root);
	}
}

static struct source *load(struct sources *sources, const char *real, struct out *why)
{
	const char *path = below(sources->root, real);
	struct out text = { 0 };

	for (size_t i = 0; i < sources->files.count; i++)
		if (strcmp(sources->files.items[i]->path, path) == 0)
			return sources->files.items[i];

	struct dwarves_error *error = read_bytes(real, &text);

	if (!error && (strlen(out_peek(&text)) != text.length))
		error = error_new("a patch cannot hold this file's text");
	if (error) {
		require_memory(dwarves_error_code(error) != DWARVES_ERROR_NO_MEMORY &&
			       dwarves_error_errno(error) != ENOMEM);
		out_name(why, dwarves_error_message(error));
		dwarves_error_free(error);
		exit_on(out_finish(&text));
		return NULL;
	}

	struct source *source = malloc(sizeof(*source));

	require_memory(source);
	*source = (struct source){ strdup(path), text.text, tokenize(text.text) };
	require_memory(source->path && vector_push(&sources->files, source));
	return source;
}

struct source *sources_open(struct sources *sources, const struct dwarves_position *position, struct out *why)
{
	const char *directory = position->directory ? position->directory : ".";
	char *recorded = join(position->file[0] == '/' ? "" : directory, position->file);
	char *real = find_file("", recorded);
	struct source *source = NULL;

	if (sources->is_given && !below(sources->root, real)) {
		free(real);
		real = find_moved(sources->root, recorded);
	}
	choose_root(sources, directory, real);
	if (below(sources->root, real)) {
		source = load(sources, real, why);
	} else {
		out_text(why,
			 real || sources->is_given ? "its source is not under " : "its source is gone from ");
		out_name(why, sources->root && (real || sources->is_given) ? sources->root : directory);
		out_text(why, sources->is_given ? "" : "; --source_dir names another tree");
	}
	free(real);
	free(recorded);
	return source;
}

void sources_free(struct sources *sources)
{
	for (size_t i = 0; i < sources->files.count; i++) {
		struct source *source = sources->files.items[i];

		for (size_t j = 0; j < source->edits.count; j++)
			free(source->edits.items[j].replacement);
		vector_free(&source->edits);
		vector_free(&source->tokens);
		free(source->path);
		free(source->text);
		free(source);
	}
	vector_free(&sources->files);
	free(sources->root);
}
