#include "page_file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/replacement.h"
#include "command.h"

static bool is_binary_file(const char *path)
{
	struct stat status;
	FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
	char start[4096];

	if (!file)
		return false;

	size_t length = fread(start, 1, sizeof(start), file);

	fclose(file);
	return memchr(start, '\0', length);
}

/* In `pahole --html vmlinux`, OUT was forgotten. */
const char *page_file_check(struct argp_state *state, const char *path)
{
	if (!*path)
		argp_error(state, "--html needs the name of the page to write");
	if (is_binary_file(path))
		argp_error(state, "--html would overwrite %s, which is a binary file: name the page first",
			   path);
	return path;
}

FILE *page_file_start(struct page_file *file)
{
	file->stream = open_memstream(&file->text, &file->length);
	require_memory(file->stream);
	return file->stream;
}

void page_file_finish(struct page_file *file, const char *path)
{
	struct replacement replacement;

	require_memory(fclose(file->stream) == 0);
	if (strcmp(path, "-") == 0) {
		fwrite(file->text, 1, file->length, stdout);
	} else {
		replacement_start(&replacement, path);
		replacement_write(&replacement, (struct span){ (const void *)file->text, file->length });
		exit_on(error_prefix(replacement_finish(&replacement), "%s", path));
	}
	free(file->text);
}
