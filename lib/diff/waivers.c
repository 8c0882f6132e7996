#include "diff/waivers.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/util.h"

#define HEADING "dwarves-waivers"
#define FORMAT_VERSION "1"
#define LONGEST_QUOTE 40

struct text {
	const char *start, *end;
};

struct parser {
	struct dwarves_waivers *waivers;
	const char *file;
	uint64_t line;
	size_t unexplained; /* the first waiver that still waits for its reason */
	bool has_heading;
};

/* Each word that the report puts before a name may start a waiver, so that a line can be copied from it. */
static const char *const type_words[] = { "type", "struct", "class", "union", "enum", "typedef", NULL };
static const char *const symbol_words[] = { "symbol", "function", "variable", NULL };

static bool is_blank(char character)
{
	return character == ' ' || character == '\t' || character == '\r' || character == '\f';
}

static size_t length_of(struct text text)
{
	return text.end - text.start;
}

static struct text trim(struct text text)
{
	while (text.start < text.end && is_blank(*text.start))
		text.start++;
	while (text.start < text.end && is_blank(text.end[-1]))
		text.end--;
	return text;
}

static bool text_is(struct text text, const char *word)
{
	return length_of(text) == strlen(word) && strncasecmp(text.start, word, length_of(text)) == 0;
}

static bool is_one_of(struct text text, const char *const *words)
{
	while (*words && !text_is(text, *words))
		words++;
	return *words;
}

/* Take the first word off @line, and a colon after it. */
static struct text take_word(struct text *line)
{
	struct text word = { line->start, line->start };

	while (word.end < line->end && !is_blank(*word.end))
		word.end++;
	*line = trim((struct text){ word.end, line->end });
	word.end -= length_of(word) > 1 && word.end[-1] == ':';
	return word;
}

/* A comment starts after a space, since a name may have a # in it: {lambda()#1}. */
static struct text without_comment(struct text text)
{
	for (const char *at = text.start; at < text.end; at++)
		if (*at == '#' && (at == text.start || is_blank(at[-1])))
			return trim((struct text){ text.start, at });
	return text;
}

static struct text without_quotes(struct text text)
{
	if (length_of(text) >= 2 && strchr("\"'", *text.start) && text.end[-1] == *text.start)
		return trim((struct text){ text.start + 1, text.end - 1 });
	return text;
}

static const char *keep(struct parser *parser, struct text text)
{
	char *copy = arena_alloc(&parser->waivers->arena, length_of(text) + 1);

	if (copy) {
		memcpy(copy, text.start, length_of(text));
		copy[length_of(text)] = '\0';
	}
	return copy;
}

static int quoted_length(struct text text)
{
	return (int)min_u64(length_of(text), LONGEST_QUOTE);
}

static struct dwarves_error *read_heading(struct parser *parser, struct text word, struct text version)
{
	if (!text_is(word, HEADING) || !length_of(version))
		return error_new("not a waiver file, which starts with '" HEADING " " FORMAT_VERSION "'");
	if (!text_is(version, FORMAT_VERSION))
		return error_with_code(
			DWARVES_ERROR_UNSUPPORTED,
			"version '%.*s' is not known: this release reads version " FORMAT_VERSION,
			quoted_length(version), version.start);
	parser->has_heading = true;
	return NULL;
}

/* Outside brackets, no name has one. */
static bool has_bare_comma(struct text pattern)
{
	int depth = 0;

	for (const char *at = pattern.start; at < pattern.end; at++) {
		if (*at == ',' && !depth && !memmem(pattern.start, at - pattern.start, "operator", 8))
			return true;
		depth += strchr("<({", *at) != NULL;
		depth -= strchr(">)}", *at) != NULL;
	}
	return false;
}

static struct dwarves_error *read_pattern(struct parser *parser, bool is_for_symbols, struct text pattern)
{
	struct text rest = pattern = without_quotes(pattern);

	/* As in `type struct session`. */
	if (!is_for_symbols && is_one_of(take_word(&rest), type_words) && length_of(rest))
		pattern = rest;
	if (!length_of(pattern))
		return error_new("a name or a pattern must follow");
	if (has_bare_comma(pattern))
		return error_new("a line takes one pattern: put several lines before one reason");

	struct waiver waiver = { .info = { .file = parser->file,
					   .line = parser->line,
					   .kind = is_for_symbols ? "symbol" : "type",
					   .pattern = keep(parser, pattern) },
				 .is_for_symbols = is_for_symbols };

	return waiver.info.pattern && vector_push(&parser->waivers->all, waiver) ? NULL : error_no_memory();
}

static struct dwarves_error *read_reason(struct parser *parser, struct text text)
{
	if (parser->unexplained == parser->waivers->all.count)
		return error_new("a reason must follow a line that starts with 'type' or 'symbol'");
	if (!length_of(text))
		return error_new("the reason is empty: say why the break is acceptable");

	const char *reason = keep(parser, text);

	while (reason && parser->unexplained < parser->waivers->all.count)
		parser->waivers->all.items[parser->unexplained++].info.reason = reason;
	return reason ? NULL : error_no_memory();
}

static struct dwarves_error *read_line(struct parser *parser, struct text line)
{
	if (!length_of(line) || *line.start == '#')
		return NULL;

	struct text word = take_word(&line);

	/* The heading comes again where files were joined. */
	if (!parser->has_heading || text_is(word, HEADING))
		return read_heading(parser, word, without_comment(line));
	if (text_is(word, "reason"))
		return read_reason(parser, line);
	if (is_one_of(word, type_words) || is_one_of(word, symbol_words))
		return read_pattern(parser, is_one_of(word, symbol_words), without_comment(line));
	return error_new("'%.*s' is not known: a line starts with 'type', 'symbol' or 'reason'",
			 quoted_length(word), word.start);
}

/* On failure, parser->line is the line at fault. */
static struct dwarves_error *read_lines(struct parser *parser, const char *text)
{
	for (const char *end; *text; text = end + (*end != '\0')) {
		end = strchrnul(text, '\n');
		parser->line++;

		struct dwarves_error *error = read_line(parser, trim((struct text){ text, end }));

		if (error)
			return error;
	}
	if (!parser->has_heading) {
		parser->line = 1;
		return read_heading(parser, (struct text){ text, text }, (struct text){ text, text });
	}
	if (parser->unexplained == parser->waivers->all.count)
		return NULL;
	parser->line = parser->waivers->all.items[parser->unexplained].info.line;
	return error_new("this waiver has no reason: add a line that starts with 'reason'");
}

struct dwarves_error *waivers_parse(struct dwarves_waivers *waivers, const char *file, const char *text)
{
	size_t count = waivers->all.count;
	struct parser parser = { .waivers = waivers,
				 .file = arena_copy(&waivers->arena, file, strlen(file) + 1),
				 .unexplained = count };
	struct dwarves_error *error = parser.file ? read_lines(&parser, text) : error_no_memory();

	if (!error)
		return NULL;
	waivers->all.count = count;
	if (error->code == DWARVES_ERROR_NO_MEMORY)
		return error;
	return error_in_file(error_prefix(error, "line %" PRIu64, parser.line), file);
}

/* A place in a pattern, with what decides the meaning of a star there. */
struct pattern_cursor {
	const char *start, *at;
	int depth; /* of brackets */
	char previous;
};

static void pattern_step(struct pattern_cursor *cursor)
{
	cursor->previous = *cursor->at++;
	cursor->depth += cursor->previous == '<' || cursor->previous == '(';
	cursor->depth -= cursor->depth && (cursor->previous == '>' || cursor->previous == ')');
	while (is_blank(*cursor->at))
		cursor->at++;
}

/* In brackets, a star is a wildcard only where a whole argument or the last part of a name could start. */
static bool is_at_wildcard(const struct pattern_cursor *cursor)
{
	const char *word = "operator";
	size_t length = strlen(word);

	if (*cursor->at != '*')
		return false;
	if ((size_t)(cursor->at - cursor->start) >= length && strncmp(cursor->at - length, word, length) == 0)
		return false;
	return !cursor->depth || strchr("<(,:", cursor->previous);
}

bool waiver_pattern_matches(const char *pattern, const char *name)
{
	struct pattern_cursor cursor = { .start = pattern, .at = pattern }, after_wildcard = cursor;
	const char *taken_end = NULL; /* of what the latest wildcard stands for */

	for (;;) {
		while (is_blank(*name))
			name++;
		if (is_at_wildcard(&cursor)) {
			pattern_step(&cursor);
			after_wildcard = cursor;
			taken_end = name;
		} else if (!*name) {
			return !*cursor.at;
		} else if (*cursor.at == *name || *cursor.at == '?') {
			pattern_step(&cursor);
			name++;
		} else if (taken_end) {
			cursor = after_wildcard;
			name = ++taken_end;
		} else {
			return false;
		}
	}
}
