#include "sources.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/json_out.h"
#include "base/path.h"
#include "command.h"

#define MOST_SOURCES 8
#define MOST_INSTRUCTIONS_SOUGHT 32
#define LONGEST_SOURCE_LINE 200

/* Each string may be NULL. */
struct source_place {
	const char *binary, *function, *file;
	uint64_t line;
};

/* That there is no debug info, or that it is damaged, has been told before. */
static void pass_over(struct dwarves_error *error)
{
	if (error && dwarves_error_code(error) == DWARVES_ERROR_NO_MEMORY)
		give_up(error);
	dwarves_error_free(error);
}

static bool is_system_header(const char *path)
{
	return path && strstr(path, "/include/") && strncmp(path, "/usr/", strlen("/usr/")) == 0;
}

/* `counter++` on a std::atomic is a line of <atomic>. The user's own line is that of the inlined call. */
static void find_in_dwarf(struct dwarves_file *file, uint64_t address, struct source_place *place)
{
	const struct dwarves_line *line = NULL;
	const struct dwarves_scope *scope = NULL;

	pass_over(dwarves_file_line_at(file, address, &line));
	pass_over(dwarves_file_scope_at(file, address, &scope));
	if (line && line->line) {
		place->file = line->file;
		place->line = line->line;
	}
	for (; scope && scope->parent && is_system_header(place->file); scope = scope->parent) {
		if (scope->call_file) {
			place->file = scope->call_file;
			place->line = scope->call_line;
		}
	}
	if (scope && scope->function)
		place->function = scope->function->entity->qualified_name;
}

static struct source_place place_of(const struct user_code *code)
{
	struct source_place place = { .binary = code->binary ? code->binary->name : NULL };
	struct dwarves_file *file = NULL;
	const struct symbol *symbol = NULL;

	if (!code->binary)
		return place;
	exit_on(binary_dwarf(code->binary, &file));
	if (file)
		find_in_dwarf(file, code->address, &place);
	if (!place.function)
		exit_on(binary_symbol_at(code->binary, code->address, &symbol));
	if (symbol)
		exit_on(binary_symbol_title(code->binary, symbol, &place.function));
	return place;
}

void out_source(struct out *out, const user_code_vector *code)
{
	if (!code->count)
		return;

	struct source_place place = place_of(code->items);

	if (place.function)
		out_printable(out, place.function);
	else
		out_format(out, "%#" PRIx64, code->items->address);
	out_text(out, " (");
	out_printable(out, place.file ? path_base(place.file) : place.binary ?: "unknown binary");
	if (place.file)
		out_format(out, ":%" PRIu64, place.line);
	out_char(out, ')');
}

/* The path comes from the debug info, so it may name a device or a pipe. */
static void json_source_text(struct out *out, const struct source_place *place)
{
	struct stat status;
	bool is_regular =
		place->file && stat(place->file, &status) == 0 && S_ISREG(status.st_mode) && status.st_size;
	FILE *stream = is_regular ? fopen(place->file, "re") : NULL;
	char text[LONGEST_SOURCE_LINE] = "";
	uint64_t line = 1;

	for (int character; stream && line < place->line && (character = getc_unlocked(stream)) != EOF;)
		line += character == '\n';
	if (stream && fgets(text, sizeof(text), stream)) {
		text[strcspn(text, "\r\n")] = '\0';
		json_string(out, "text", text + strspn(text, " \t"));
	}
	if (stream)
		fclose(stream);
}

static bool is_same_text(const char *a, const char *b)
{
	return a == b || (a && b && strcmp(a, b) == 0);
}

void json_sources(struct out *out, const user_code_vector *code, bool has_text)
{
	struct source {
		struct source_place place;
		struct user_code code;
	} sources[MOST_SOURCES];
	size_t count = 0;

	for (size_t i = 0; i < code->count && i < MOST_INSTRUCTIONS_SOUGHT; i++) {
		struct source_place place = place_of(&code->items[i]);
		struct source *source = sources;

		while (source < sources + count &&
		       !(source->place.line == place.line && is_same_text(source->place.file, place.file) &&
			 is_same_text(source->place.function, place.function)))
			source++;
		if (source < sources + count) {
			source->code.samples += code->items[i].samples;
			source->code.flags |= code->items[i].flags;
		} else if (count < MOST_SOURCES) {
			sources[count++] = (struct source){ .place = place, .code = code->items[i] };
		}
	}
	json_open_array(out, "sources");
	for (const struct source *source = sources; source < sources + count; source++) {
		json_open_object(out, NULL);
		json_string(out, "dso", source->place.binary);
		json_string(out, "function", source->place.function);
		json_string(out, "file", source->place.file);
		json_number_or_null(out, "line", source->place.line, source->place.file);
		json_number(out, "samples", source->code.samples);
		json_boolean(out, "writes", source->code.flags & HEAT_WRITE);
		if (has_text)
			json_source_text(out, &source->place);
		json_close_object(out);
	}
	json_close_array(out);
}
