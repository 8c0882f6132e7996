#include "names.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <sys/stat.h>

#include "base/out.h"
#include "command.h"

#define FILE_PREFIX "file://"
#define LARGEST_TEXT_FILE (64 << 20)

/* Windows tools write UTF-16 with a byte order mark. */
static void convert_utf16(const char *path, struct out *text)
{
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	struct out converted = { 0 };
	size_t left = text->length, room = 2 * text->length;
	char *from = text->text, *to = out_make_room(&converted, room);

	require_memory(to);
	if ((intptr_t)converter == -1 || iconv(converter, &from, &left, &to, &room) == (size_t)-1)
		exit_on(error_new("%s: cannot be read as UTF-16: save it as UTF-8", path));
	iconv_close(converter);
	converted.length = to - converted.text;
	exit_on(out_finish(text));
	*text = converted;
}

struct dwarves_error *read_bytes(const char *path, struct out *text)
{
	FILE *file = fopen(path, "re");
	char block[4096];

	for (size_t size;
	     file && text->length < LARGEST_TEXT_FILE && (size = fread(block, 1, sizeof(block), file));)
		out_bytes(text, block, size);

	struct dwarves_error *error =
		!file || ferror(file) ? error_prefix(error_from_errno(errno), "%s", path) : NULL;

	if (file)
		fclose(file);
	require_memory(!text->failure);
	if (!error && text->length >= LARGEST_TEXT_FILE)
		error = error_new("%s: too large for a text file", path);
	return error;
}

char *read_text_file(const char *path)
{
	struct out text = { 0 };

	exit_on(read_bytes(path, &text));
	if (text.length >= 2 &&
	    (memcmp(text.text, "\xff\xfe", 2) == 0 || memcmp(text.text, "\xfe\xff", 2) == 0))
		convert_utf16(path, &text);

	const char *from = out_peek(&text);

	if (strlen(from) != text.length)
		exit_on(error_new("%s: not a text file", path));

	char *whole = calloc(text.length + 1, 1), *to = whole;

	require_memory(whole);
	for (; *from; from++) {
		/* A byte order mark turns up in the middle too, where files were joined. */
		if (strncmp(from, "\xef\xbb\xbf", 3) == 0) {
			from += 2;
		} else if (strncmp(from, "\xc2\xa0", 2) == 0) {
			*to++ = ' ';
			from++;
		} else if (*from != '\r') {
			*to++ = *from;
		} else if (from[1] != '\n') {
			*to++ = '\n';
		}
	}
	*to = '\0';
	exit_on(out_finish(&text));
	return whole;
}

static void add_trimmed(name_list *names, const char *start, const char *end)
{
	while (start < end && isspace((unsigned char)*start))
		start++;
	while (start < end && isspace((unsigned char)end[-1]))
		end--;
	if (start == end)
		return;

	char *name = strndup(start, end - start);

	require_memory(name && vector_push(names, name));
}

const char *find_outside_brackets(const char *text, const char *wanted)
{
	int depth = 0;

	for (const char *at = text;; at++) {
		if (!*at || (depth <= 0 && strchr(wanted, *at)))
			return at;
		depth += strchr("<([", *at) != NULL;
		depth -= strchr(">)]", *at) && !(*at == '>' && at > text && at[-1] == '-');
	}
}

static void add_lines(name_list *names, const char *path)
{
	char *text = read_text_file(path);
	size_t before = names->count;

	for (const char *line = text, *end; *line; line = end + (*end != '\0')) {
		end = strchrnul(line, '\n');
		if (line[strspn(line, " \t")] != '#')
			add_trimmed(names, line, end);
	}
	if (names->count == before)
		remark("%s: the list has no names", path);
	free(text);
}

void names_add(name_list *names, const char *text)
{
	for (const char *end; *text; text = end + (*end != '\0')) {
		end = find_outside_brackets(text, ",");
		if (strncmp(text, FILE_PREFIX, strlen(FILE_PREFIX)) != 0) {
			add_trimmed(names, text, end);
			continue;
		}

		char *path = strndup(text + strlen(FILE_PREFIX), end - text - strlen(FILE_PREFIX));

		require_memory(path);
		add_lines(names, path);
		free(path);
	}
}

void names_free(name_list *names)
{
	for (size_t i = 0; i < names->count; i++)
		free(names->items[i]);
	vector_free(names);
}

bool operand_is_file(const char *operand, bool is_only_operand)
{
	struct stat status;

	if (strncmp(operand, FILE_PREFIX, strlen(FILE_PREFIX)) == 0)
		return false;
	/* In a kernel tree, `net` and `block` are directories as well as structs. */
	if (stat(operand, &status) == 0 && (!S_ISDIR(status.st_mode) || is_only_operand))
		return true;
	return *find_outside_brackets(operand, "/.") || !*operand;
}
