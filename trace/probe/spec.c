/* Points, and whole requests. Arguments are in spec_argument.c. */
#include "probe/spec.h"

#include <ctype.h>
#include <errno.h>

#include "base/cxx_name.h"
#include "base/path.h"
#include "base/vector.h"

#define malformed(...) error_with_code(DWARVES_ERROR_BAD_ARGUMENT, __VA_ARGS__)

static bool is_identifier_character(char character)
{
	return character == '_' || (isascii(character) && isalnum(character));
}

size_t identifier_length(const char *text)
{
	size_t length = 0;

	while (is_identifier_character(text[length]))
		length++;
	return isdigit((unsigned char)*text) ? 0 : length;
}

char *identifier_from(struct arena *arena, const char *text, size_t longest)
{
	char *name = arena_zalloc(arena, longest + 1);
	size_t length = 0;
	bool follows_gap = false;

	for (; name && *text && length < longest; text++) {
		if (!is_identifier_character(*text)) {
			follows_gap = length;
			continue;
		}
		if (follows_gap || (!length && isdigit(*text)))
			name[length++] = '_';
		if (length < longest)
			name[length++] = *text;
		follows_gap = false;
	}
	if (name && !length)
		name[0] = '_';
	return name;
}

/* A copy of the text from @start to @end, without the backslashes that quote. NULL when out of memory. */
static char *unquote(struct arena *arena, const char *start, const char *end)
{
	char *copy = arena_zalloc(arena, end - start + 1);

	for (char *to = copy; copy && start < end; start++) {
		start += *start == '\\' && start + 1 < end;
		*to++ = *start;
	}
	return copy;
}

/* The length of an operator's name at @text if that has one of our separators in it, as `operator+=` does; or
 * 0. */
static size_t operator_length(const char *text)
{
	static const char *const names[] = { "operator++", "operator+=",   "operator+",	     "operator%=",
					     "operator%",  "operator new", "operator delete" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strncmp(text, names[i], strlen(names[i])) == 0)
			return strlen(names[i]);
	return 0;
}

/* The first of @characters that is not quoted, in brackets, or a part of `::` or of an operator's name. */
static const char *find_separator(const char *text, const char *characters)
{
	const char *end = text + strlen(text);

	while (text < end) {
		const char *next =
			*text == '\\' && text[1] ? text + 2 : cxx_name_skip((struct words){ text, end });

		next = operator_length(text) ? text + operator_length(text) : next;
		if (next == text + 1 && strchr(characters, *text))
			break;
		text = next;
	}
	return text;
}

static bool read_number(const char **text, int base, uint64_t *number)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	errno = 0;
	*number = strtoull(*text, &end, base);
	*text = end;
	return !errno;
}

static bool read_line_number(const char **text, uint64_t *number)
{
	return read_number(text, 10, number) && *number <= INT32_MAX;
}

static bool names_source(const char *start, const char *end)
{
	static const char *const extensions[] = { "c",	 "h",	"C",   "H",   "cc",  "hh",  "cpp", "hpp",
						  "cxx", "hxx", "c++", "tcc", "inc", "inl", "ipp", "def",
						  "S",	 "s",	"rs",  "go",  "zig", "y",   "l" };
	const char *dot = memrchr(start, '.', end - start);

	if (memchr(start, '@', end - start))
		return false;
	for (size_t i = 0; dot && i < ARRAY_SIZE(extensions); i++)
		if (words_are((struct words){ dot + 1, end }, extensions[i]))
			return true;
	return memchr(start, '/', end - start) && !memmem(start, end - start, "operator", strlen("operator"));
}

/* Cut "(long) const" off the end of @name. The brackets of `operator()` and of scopes stay. */
static void split_parameters(char *name, struct point_spec *point)
{
	struct words last = cxx_name_last_part(words_of(name));
	char *open = (char *)cxx_name_find(last, "("), *close = strrchr(name, ')');

	if (*open && open > name && close > open) {
		*open = *close = '\0';
		point->parameters = open + 1;
	}
	point->function = name;
	point->is_glob = !strstr(name, "operator") && !strchr(name, '<') && strpbrk(name, "*?[");
}

/* FUNC[@SRC] or SRC. *@text moves on to what follows. */
static struct dwarves_error *parse_place(const char **text, struct arena *arena, struct point_spec *point)
{
	const char *start = *text, *end = start + strcspn(start, ":;");

	if (!names_source(start, end)) {
		end = find_separator(start, "@:+%;");

		char *name = unquote(arena, start, end);

		if (!name)
			return error_no_memory();
		if (!*name)
			return malformed("the name of a function or a source file is missing");
		split_parameters(name, point);
		*text = end;
		if (*end != '@')
			return NULL;
		start = end + 1;
		end = start + strcspn(start, ":;%");

		const char *plus = memrchr(start, '+', end - start);

		end = plus && isdigit((unsigned char)plus[1]) ? plus : end;
		if (start == end)
			return malformed("a source file must follow '@'");
	}
	*text = end;
	point->source = unquote(arena, start, end);
	return point->source ? NULL : error_no_memory();
}

static struct dwarves_error *parse_marker(const char *text, struct arena *arena, struct point_spec *point)
{
	const char *colon = strchr(text, ':');

	text += strncmp(text, "sdt_", 4) == 0 && colon ? 4 : 0;
	point->kind = POINT_MARKER;
	point->source = colon ? unquote(arena, text, colon) : "*";
	point->function = colon ? colon + 1 : text;
	if (!point->source)
		return error_no_memory();
	return *point->source && *point->function ? NULL : malformed("write a marker as %%PROVIDER:NAME");
}

static struct dwarves_error *parse_position(const char *text, struct point_spec *point)
{
	const char *rest = text + 1;

	switch (*text) {
	case '\0':
		return NULL;
	case ':':
		point->kind = POINT_LINE;
		if (!read_line_number(&rest, &point->number))
			return malformed("a line number must follow ':'");
		break;
	case '+':
		point->kind = POINT_OFFSET;
		if (!read_number(&rest, 0, &point->number))
			return malformed("a number of bytes must follow '+'");
		break;
	case ';':
		point->kind = POINT_PATTERN;
		point->pattern = rest;
		return *rest ? NULL : malformed("a pattern must follow ';'");
	default:
		point->kind = POINT_RETURN;
		return strcmp(text, "%return") == 0 ? NULL : malformed("'%s' is not '%%return'", text);
	}
	return *rest ? malformed("'%s' cannot follow the number", rest) : NULL;
}

static struct dwarves_error *parse_point(const char *text, struct arena *arena, struct point_spec *point)
{
	point->text = text;
	if (*text == '%')
		return parse_marker(text + 1, arena, point);
	if (strncmp(text, "0x", 2) == 0) {
		point->kind = POINT_ADDRESS;
		return read_number(&text, 16, &point->number) && !*text
			       ? NULL
			       : malformed("'%s' is no address", point->text);
	}

	struct dwarves_error *error = parse_place(&text, arena, point) ?: parse_position(text, point);

	if (error)
		return error;
	if (!point->function && point->kind != POINT_PATTERN && !point->number)
		return malformed("a source file needs a line, counted from 1, or a pattern");
	if (point->function && point->kind != POINT_PATTERN && point->kind != POINT_RETURN && !point->number)
		point->kind = POINT_ENTRY;
	return NULL;
}

/* Take any [GROUP:]EVENT= off the start of *@text. */
static struct dwarves_error *parse_event(const char **text, struct arena *arena, struct probe_spec *spec)
{
	const char *group = *text, *event = group;
	size_t group_length = identifier_length(group);

	if (group_length && group[group_length] == ':')
		event += group_length + 1;

	size_t length = identifier_length(event);

	if (!length || event[length] != '=' || words_are((struct words){ event, event + length }, "operator"))
		return NULL;
	if (length > LONGEST_EVENT_NAME || group_length > LONGEST_EVENT_NAME)
		return malformed("the name of a group or an event may have at most %d bytes",
				 LONGEST_EVENT_NAME);
	*text = event + length + 1;
	spec->event = unquote(arena, event, event + length);
	spec->group = event == group ? NULL : unquote(arena, group, group + group_length);
	return spec->event && (spec->group || event == group) ? NULL : error_no_memory();
}

/* Blanks end a word, but not in the parameter list or the template arguments of a function. */
static const char *end_of_point(const char *text)
{
	const char *blank = text + strcspn(text, " \t\n");

	return memchr(text, ';', blank - text) ? blank : find_separator(text, " \t\n");
}

static struct dwarves_error *parse_arguments(const char *text, struct arena *arena, struct probe_spec *spec)
{
	VECTOR(struct argument_spec) arguments = { 0 };
	struct dwarves_error *error = NULL;

	while (!error && *(text += strspn(text, " \t\n"))) {
		size_t length = strcspn(text, " \t\n");
		const char *word = path_format(arena, "%.*s", (int)length, text);
		struct argument_spec argument;

		error = word ? argument_spec_parse(word, arena, &argument) : error_no_memory();
		if (!error && arguments.count == MOST_ARGUMENTS)
			error = malformed("an event may have at most %d arguments", MOST_ARGUMENTS);
		if (!error && !vector_push(&arguments, argument))
			error = error_no_memory();
		text += length;
	}
	spec->argument_count = arguments.count;
	if (arguments.count && !error &&
	    !(spec->arguments =
		      arena_copy(arena, arguments.items, arguments.count * sizeof(*arguments.items))))
		error = error_no_memory();
	vector_free(&arguments);
	return error;
}

struct dwarves_error *probe_spec_parse(const char *text, struct arena *arena, struct probe_spec *spec)
{
	const char *rest = text + strspn(text, " \t\n");

	*spec = (struct probe_spec){ 0 };

	struct dwarves_error *error = parse_event(&rest, arena, spec);

	if (!error) {
		const char *end = end_of_point(rest),
			   *point = path_format(arena, "%.*s", (int)(end - rest), rest);

		error = point ? parse_point(point, arena, &spec->point) ?: parse_arguments(end, arena, spec)
			      : error_no_memory();
	}
	return error_prefix(error, "'%s'", text);
}

static struct dwarves_error *parse_line_range(const char *text, struct lines_spec *spec)
{
	uint64_t number;

	if (!*text)
		return NULL;
	if (*text++ != ':' || !read_line_number(&text, &spec->point.number))
		return malformed("write the lines as :FIRST, :FIRST+COUNT or :FIRST-LAST");
	if (!*text)
		return NULL;

	char sign = *text++;

	if (!strchr("+-", sign) || !read_line_number(&text, &number) || *text)
		return malformed("write the lines as :FIRST, :FIRST+COUNT or :FIRST-LAST");
	if (sign == '+' ? !number : number < spec->point.number)
		return malformed("the range holds no line");
	spec->last = sign == '+' ? spec->point.number + number - 1 : number;
	return NULL;
}

struct dwarves_error *lines_spec_parse(const char *text, struct arena *arena, struct lines_spec *spec)
{
	const char *rest = text;

	*spec = (struct lines_spec){ .point = { .kind = POINT_LINE, .text = text }, .last = UINT64_MAX };
	return error_prefix(parse_place(&rest, arena, &spec->point) ?: parse_line_range(rest, spec), "'%s'",
			    text);
}
