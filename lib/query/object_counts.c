#include "query/object_counts.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "model/names.h"
#include "query/holders.h"
#include "query/namesakes.h"
#include "query/slab_names.h"

#define SLABINFO_HEADING "slabinfo - version: "
#define COUNTS_HEADING "dwarves-counts"
#define DIGITS "0123456789"
/* What may stand between a name and its count, or around either, in the table of a spreadsheet. */
#define SEPARATORS " \t,;:|=\"'"

static uint64_t key_of(const struct dwarves_type *type)
{
	return namesake_key(type_innermost_name(type));
}

uint64_t object_count_of(const struct dwarves_object_counts *counts, const struct dwarves_type *type)
{
	const uint64_t *count = map_get(&counts->by_type, key_of(type));

	return count ? *count : 0;
}

/* Several lines may name one type. */
static struct dwarves_error *add_line(struct dwarves_object_counts *counts, struct dwarves_counted line)
{
	line.name = arena_copy(&counts->arena, line.name, strlen(line.name) + 1);
	if (!line.name || !vector_push(&counts->lines, line))
		return error_no_memory();
	if (!line.type)
		return NULL;

	uint64_t *sum =
		map_get(&counts->by_type, key_of(line.type)) ?: arena_zalloc(&counts->arena, sizeof(*sum));

	if (!sum || !map_put(&counts->by_type, key_of(line.type), sum))
		return error_no_memory();
	*sum += min_u64(line.count, UINT64_MAX - *sum);
	return NULL;
}

static bool parse_count(const char *text, uint64_t *count)
{
	if (!text || !*text || text[strspn(text, DIGITS)])
		return false;
	errno = 0;
	*count = strtoull(text, NULL, 10);
	return !errno;
}

/* NAME ACTIVE_OBJECTS ALL_OBJECTS OBJECT_SIZE ... */
static struct dwarves_error *parse_cache(struct dwarves_object_counts *counts,
					 const struct dwarves_model *model, char *text)
{
	struct dwarves_counted line = { .name = strtok_r(text, " \t", &text) };
	uint64_t *numbers[] = { &line.count, &(uint64_t){ 0 }, &line.object_size };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (!parse_count(strtok_r(NULL, " \t", &text), numbers[i]))
			return error_new("expected the name of a cache and three numbers");
	line.type = slab_type(model, line.name, line.object_size);
	return add_line(counts, line);
}

static char *trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && strchr(SEPARATORS, end[-1]))
		*--end = '\0';
	/* A name may start with "::". */
	return text + strspn(text, " \t,;|=\"'");
}

/* Where the word of digits starts that @text ends with; NULL if it ends otherwise. */
static char *last_number(char *text)
{
	char *end = text + strlen(text), *start = end;

	while (start > text && isdigit((unsigned char)start[-1]))
		start--;
	return start < end && (start == text || strchr(SEPARATORS ".-", start[-1])) ? start : NULL;
}

/* Cut "NAME COUNT", or "COUNT NAME" as `uniq -c` has it, in two. False if it has no count. */
static bool split_line(char *text, char **name, char **count)
{
	size_t digits = strspn(text, DIGITS);
	bool is_first = digits && text[digits];

	*count = is_first ? text : last_number(text);
	if (!*count || (!is_first && *count == text))
		return false;

	char *between = is_first ? text + digits : *count - 1;

	if (!strchr(SEPARATORS, *between))
		return false;
	*between = '\0';
	*name = trim(is_first ? between + 1 : text);
	return **name;
}

/* A name that several types have goes to the first aggregate, and so to its namesakes. */
static const struct dwarves_type *find_aggregate(const struct dwarves_model *model, const char *name,
						 bool *is_ambiguous)
{
	const struct dwarves_type *found = NULL;

	for (const struct dwarves_type *type = NULL; (type = names_find(model, name, type));) {
		if (!kind_is_aggregate(type_strip(type)->key.kind))
			continue;
		*is_ambiguous |= found && key_of(found) != key_of(type);
		found = found ?: type;
	}
	return found;
}

static struct dwarves_error *parse_type(struct dwarves_object_counts *counts,
					const struct dwarves_model *model, char *text)
{
	struct dwarves_counted line = { 0 };
	bool is_ambiguous = false;
	char *name, *count;

	/* Headings and titles come before the first count. */
	if (!counts->lines.count && !strpbrk(text, DIGITS))
		return NULL;
	if (!split_line(text, &name, &count) || !parse_count(count, &line.count) || last_number(name) ||
	    isdigit((unsigned char)*name))
		return error_new("expected a type and one whole number, in plain digits");
	line.name = name;
	line.type = find_aggregate(model, name, &is_ambiguous);
	if (is_ambiguous)
		return error_new("several types are called '%s': add its namespace or template arguments",
				 name);
	return add_line(counts, line);
}

static struct dwarves_error *parse_line(struct dwarves_object_counts *counts,
					const struct dwarves_model *model, char *text)
{
	*strchrnul(text, '#') = '\0';
	text = trim(text);
	if (!*text)
		return NULL;
	if (strncmp(text, SLABINFO_HEADING, strlen(SLABINFO_HEADING)) == 0) {
		counts->is_slabinfo = true;
		return text[strlen(SLABINFO_HEADING)] == '2'
			       ? NULL
			       : error_with_code(DWARVES_ERROR_UNSUPPORTED,
						 "only version 2 of slabinfo can be read");
	}
	if (strncmp(text, COUNTS_HEADING, strlen(COUNTS_HEADING)) == 0)
		return strcmp(trim(text + strlen(COUNTS_HEADING)), "1") == 0
			       ? NULL
			       : error_with_code(DWARVES_ERROR_UNSUPPORTED,
						 "this version of the format needs a newer release");
	return counts->is_slabinfo ? parse_cache(counts, model, text) : parse_type(counts, model, text);
}

struct dwarves_error *object_counts_parse(const struct dwarves_model *model, char *text,
					  struct dwarves_object_counts **out)
{
	struct dwarves_object_counts *counts = calloc(1, sizeof(*counts));
	struct dwarves_error *error = NULL;

	if (!counts)
		return error_no_memory();
	for (size_t number = 1; text && !error; number++)
		error = error_prefix(parse_line(counts, model, strsep(&text, "\n")), "line %zu", number);
	if (!error && !counts->lines.count)
		error = error_new("no line has a type and a count");
	if (error)
		object_counts_free(counts);
	else
		*out = counts;
	return error;
}

void object_counts_free(struct dwarves_object_counts *counts)
{
	if (!counts)
		return;
	map_free(&counts->by_type);
	vector_free(&counts->lines);
	arena_free(&counts->arena);
	free(counts);
}
