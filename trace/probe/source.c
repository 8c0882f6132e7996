#include "probe/source.h"

#include <sys/stat.h>

#include "base/text_file.h"
#include "probe/point.h"

enum {
	/* How far past its last statement the closing brace of a function is sought. */
	LONGEST_TAIL = 40
};

static bool is_file(const char *path, struct stat *status)
{
	return stat(path, status) == 0 && S_ISREG(status->st_mode);
}

static const char *find_source(struct probe_target *target, const char *path, struct stat *status)
{
	const char *directory = target->opts.source_directory, *candidate;

	for (const char *tail = path; directory && tail; tail = strchr(tail + 1, '/'))
		if (is_file(candidate = target_format(target, "%s/%s", directory, tail + (*tail == '/')),
			    status))
			return candidate;
	if (target->opts.root &&
	    is_file(candidate = target_format(target, "%s/%s", target->opts.root, path), status))
		return candidate;
	if (is_file(path, status))
		return path;
	/* Builds that are meant to be reproducible record paths from the top of their tree. */
	for (const char *tail = *path == '/' ? NULL : strchr(path, '/'); tail && strchr(tail + 1, '/');
	     tail = strchr(tail + 1, '/'))
		if (is_file(tail + 1, status))
			return tail + 1;
	return NULL;
}

struct source_text source_read(struct probe_target *target, const char *path)
{
	struct stat status, built;
	struct source_text source = { .path = *path ? find_source(target, path, &status) : NULL };
	struct out bytes = { 0 };
	VECTOR(const char *) lines = { 0 };

	if (!source.path)
		return source;
	source.is_newer = stat(target->info.path, &built) == 0 && status.st_mtime > built.st_mtime;

	char *text = target_check(target, text_file_read_bytes(source.path, &bytes))
			     ? out_keep(&bytes, &target->arena)
			     : NULL;

	target_has_memory(target, text);
	for (char *line = text, *end; line && line < text + bytes.length; line = end + 1) {
		end = memchr(line, '\n', text + bytes.length - line) ?: text + bytes.length;
		*(end > line && end[-1] == '\r' ? end - 1 : end) = '\0';
		*end = '\0';
		target_has_memory(target, vector_push(&lines, line));
	}
	source.lines = target_keep(target, lines.items, lines.count, sizeof(void *));
	source.count = source.lines ? lines.count : 0;
	vector_free(&lines);
	out_discard(&bytes);
	return source;
}

static bool can_be_probed(struct probe_target *target, const struct subject *subject, uint64_t line)
{
	stop_list stops = { 0 };
	bool has_site = false;

	subject_line(target, subject, line, &stops);
	for (size_t i = 0; !has_site && i < stops.count; i++)
		has_site = !stops.items[i].obstacle && !stop_objection(target, &stops.items[i]);
	vector_free(&stops);
	return has_site;
}

/* The line that closes the function: by then its braces balance. Those in strings and comments may mislead.
 */
static uint64_t closing_line(const struct source_text *source, uint64_t opening, uint64_t last_statement)
{
	long depth = 0;

	for (uint64_t line = max_u64(opening, 1);
	     source->lines && line <= source->count && line <= last_statement + LONGEST_TAIL; line++) {
		for (const char *at = source->lines[line - 1]; *at; at++)
			depth += (*at == '{') - (*at == '}');
		if (line >= last_statement && (depth <= 0 || *source->lines[line - 1] == '}'))
			return line;
	}
	return last_statement;
}

static uint64_t last_line_of(const struct listing *listing, const line_list *statements)
{
	uint64_t last = statements->count ? statements->items[statements->count - 1] : 0;

	if (!listing->function)
		return max_u64(last, listing->source.count);
	return closing_line(&listing->source, listing->origin, listing->origin + last) - listing->origin;
}

/* Without the source, only the lines with statements are listed. */
static void fill_listing(struct probe_target *target, const struct subject *subject, uint64_t last,
			 struct listing *listing)
{
	VECTOR(struct listed_line) lines = { 0 };
	line_list statements = { 0 };
	size_t next = 0;

	subject_lines(target, subject, &statements);
	last = min_u64(last, last_line_of(listing, &statements));
	for (uint64_t number = listing->first; number <= last && !target->error; number++) {
		uint64_t index = listing->origin + number - 1;

		while (next < statements.count && statements.items[next] < number)
			next++;

		bool is_statement = next < statements.count && statements.items[next] == number;
		const struct listed_line line = {
			.number = number,
			.text = index < listing->source.count ? listing->source.lines[index] : NULL,
			.can_be_probed = is_statement && can_be_probed(target, subject, number)
		};

		target_has_memory(target, !(line.text || line.can_be_probed) || vector_push(&lines, line));
		if (!line.text && !is_statement)
			number = next < statements.count ? statements.items[next] - 1 : last;
	}
	listing->lines = target_keep(target, lines.items, lines.count, sizeof(*lines.items));
	listing->line_count = lines.count;
	vector_free(&lines);
	vector_free(&statements);
}

static void add_listing(struct probe_target *target, const struct lines_spec *spec,
			const struct subject *subject, listing_list *listings)
{
	const struct dwarves_position *position = NULL;

	for (size_t i = 0; i < subject->instances.count &&
			   !(position && (!subject->file || same_source(position->file, subject->file)));
	     i++)
		position = function_position(subject->instances.items[i]->function);
	if (!position)
		return;

	struct listing listing = { .function = subject->file ? NULL : subject->name,
				   .recorded_path = position->file,
				   .source = source_read(target, position->file),
				   .first = max_u64(spec->point.number, subject->file != NULL),
				   .origin = subject->file ? 0 : position->line };

	fill_listing(target, subject, spec->last, &listing);
	target_has_memory(target, vector_push(listings, listing));
}

struct dwarves_error *probe_list_lines(struct probe_target *target, const struct lines_spec *spec,
				       bool with_inlined, listing_list *listings)
{
	const struct point_spec *point = &spec->point;
	const char *refusal = NULL;
	text_list names = { 0 };
	size_t before = listings->count;

	point_names(target, point, &names);
	for (size_t i = 0; i < names.count; i++) {
		struct subject subject, part;

		if (names.items[i])
			refusal = subject_of_function(target, point, names.items[i], with_inlined, &subject);
		else
			refusal = subject_of_lines(target, point->source, point->number ?: 1, spec->last,
						   with_inlined, &subject);
		if (subject.file)
			add_listing(target, spec, &subject, listings);
		for (size_t next = 0; !subject.file && subject_next_function(target, &subject, &next, &part);
		     subject_free(&part))
			add_listing(target, spec, &part, listings);
		subject_free(&subject);
	}
	if (!refusal)
		refusal = names.count ? target_format(target, "lines need DWARF: %s",
						      target->no_dwarf ?: "none describes that function")
				      : "no function matches";
	vector_free(&names);
	if (target->error || listings->count > before)
		return target_take_error(target);
	return error_with_code(DWARVES_ERROR_NOT_FOUND, "%s: %s", point->text, refusal);
}
