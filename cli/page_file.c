#include "page_file.h"

#include <fnmatch.h>

#include "base/replacement.h"
#include "command.h"

static bool is_standard_output(const char *path)
{
	return strcmp(path, "-") == 0;
}

static bool is_page(const char *path, struct span start)
{
	if (memchr(start.data, '\0', start.size))
		return false;
	return fnmatch("*.htm", path, FNM_CASEFOLD) == 0 || fnmatch("*.html", path, FNM_CASEFOLD) == 0 ||
	       (start.size >= strlen("<!doctype html") &&
		strncasecmp((const char *)start.data, "<!doctype html", strlen("<!doctype html")) == 0);
}

/* In `pahole --html vmlinux`, OUT was forgotten. No input is a page, so this protects them all. */
const char *page_file_check(struct argp_state *state, const char *path)
{
	static const struct overwrite_rule rule = { .kind = "an HTML page", .is_of_kind = is_page };

	if (!*path)
		argp_error(state, "--html needs the name of the page to write");

	struct dwarves_error *error = is_standard_output(path) ? NULL : replacement_check(path, &rule);

	if (!error)
		return path;
	if (dwarves_error_code(error) != DWARVES_ERROR_BAD_ARGUMENT)
		give_up(error_in_file(error, path));
	usage_error(state, "--html would overwrite %s, which is no HTML page: name the page first", path);
}

FILE *page_file_start(struct page_file *file)
{
	file->text = (struct out){ 0 };
	file->stream = out_open_stream(&file->text);
	require_memory(file->stream);
	return file->stream;
}

void page_file_finish(struct page_file *file, const char *path)
{
	require_memory(fclose(file->stream) == 0 && !file->text.failure);

	struct span page = { (const uint8_t *)file->text.text, file->text.length };

	if (is_standard_output(path)) {
		fwrite(page.data, 1, page.size, stdout);
	} else {
		/* The path may be /dev/stdout. A failure here is reported at exit. */
		fflush(stdout);
		exit_on(error_in_file(replacement_save(path, page), path));
	}
	exit_on(out_finish(&file->text));
}
