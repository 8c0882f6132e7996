#include <ctype.h>
#include <inttypes.h>

#include "base/utf8.h"
#include "perf/tracepoint_private.h"

/* ---- Parsing a format ---- */

static bool skip_prefix(char **text, const char *prefix)
{
	size_t length = strlen(prefix);

	if (strncmp(*text, prefix, length) != 0)
		return false;
	*text += length;
	*text += strspn(*text, " \t");
	return true;
}

static void trim_end(const char *start, char *end)
{
	while (end > start && end[-1] == ' ')
		end--;
	*end = '\0';
}

static bool read_attribute(const char *attributes, const char *label, uint32_t *value)
{
	const char *found = strstr(attributes, label);
	char *end;

	if (!found)
		return false;
	found += strlen(label);

	unsigned long number = strtoul(found, &end, 10);

	*value = number;
	return end != found && number <= UINT16_MAX;
}

static bool is_number_size(uint32_t size)
{
	return size <= 8 && is_power_of_two(size);
}

/* The format gives no size for the elements of a dynamic array. An unknown type is shown as bytes. */
static uint32_t element_size_of(const char *type)
{
	if (strstr(type, "64") || strstr(type, "long") || strchr(type, '*'))
		return 8;
	if (strstr(type, "16") || strstr(type, "short"))
		return 2;
	if (strstr(type, "8"))
		return 1;
	return strstr(type, "32") || strstr(type, "int") ? 4 : 1;
}

static void classify(struct tracepoint_field *field, bool is_array, unsigned long length)
{
	bool is_char = strcmp(field->type, "char") == 0 || strcmp(field->type, "const char") == 0;

	if (!is_array && is_number_size(field->size)) {
		field->kind = strchr(field->type, '*') ? TRACEPOINT_POINTER : TRACEPOINT_NUMBER;
		return;
	}
	field->kind = is_char ? TRACEPOINT_STRING : TRACEPOINT_ARRAY;
	field->element_size = is_array ? element_size_of(field->type) : 1;
	if (field->place == TRACEPOINT_IN_PLACE && length && is_number_size(field->size / length))
		field->element_size = field->size / length;
}

/* @line is like `char comm[16];	offset:8;	size:16;	signed:0;`, and is cut into the
 * field's strings. */
static bool parse_field(char *line, struct tracepoint_field *field)
{
	char *end = strchr(line, ';');
	uint32_t is_signed = 0;
	unsigned long length = 0;

	if (!end || !read_attribute(end, "offset:", &field->offset) ||
	    !read_attribute(end, "size:", &field->size))
		return false;
	read_attribute(end, "signed:", &is_signed);
	field->is_signed = is_signed;
	trim_end(line, end);
	if (skip_prefix(&line, "__data_loc "))
		field->place = TRACEPOINT_DATA_LOC;
	else if (skip_prefix(&line, "__rel_loc "))
		field->place = TRACEPOINT_REL_LOC;
	if (field->place != TRACEPOINT_IN_PLACE && field->size != 4)
		return false;

	/* The brackets follow the name, or in a dynamic array the type. */
	char *bracket = strchr(line, '[');

	if (bracket && line[strlen(line) - 1] == ']') {
		length = strtoul(bracket + 1, NULL, 10);
		trim_end(line, bracket);
	}

	char *blank = strrchr(line, ' ');

	if (!blank)
		return false;
	field->name = blank + 1;
	for (const char *at = field->name; *at; at++)
		if (!isalnum((unsigned char)*at) && *at != '_')
			return false;
	trim_end(line, bracket && bracket < blank ? bracket : blank);
	field->type = line;
	field->is_common = strncmp(field->name, "common_", strlen("common_")) == 0;
	classify(field, bracket || field->place != TRACEPOINT_IN_PLACE, length);
	return true;
}

/* Whether @print_format has `NAME=0x%`, or for a probe's address `(%lx`. */
static bool is_printed_in_hex(const char *print_format, const char *name)
{
	size_t length = strlen(name);

	if (strncmp(name, "__probe_", strlen("__probe_")) == 0)
		return true;
	for (const char *at = print_format; (at = strstr(at, "=0x%")); at++) {
		if ((size_t)(at - print_format) <= length)
			continue;

		const char *start = at - length;

		if (memcmp(start, name, length) == 0 && (start[-1] == ' ' || start[-1] == '"'))
			return true;
	}
	return false;
}

static struct dwarves_error *parse_lines(struct parsed_tracepoint *parsed, char *text)
{
	const char *print_format = "";

	for (char *line; (line = strsep(&text, "\n"));) {
		struct tracepoint_field field = { 0 };

		line += strspn(line, " \t");
		if (skip_prefix(&line, "name:")) {
			parsed->public.name = line;
		} else if (skip_prefix(&line, "ID:")) {
			parsed->public.id = strtoull(line, NULL, 10);
		} else if (skip_prefix(&line, "print fmt:")) {
			print_format = line;
			break;
		} else if (skip_prefix(&line, "field:")) {
			if (!parse_field(line, &field))
				return error_new("field %zu of a tracepoint's format is damaged",
						 parsed->fields.count + 1);
			if (!vector_push(&parsed->fields, field))
				return error_no_memory();
		}
	}
	if (!parsed->public.name || !parsed->fields.count)
		return error_new("a tracepoint's format has no name or no fields");
	for (size_t i = 0; i < parsed->fields.count; i++)
		parsed->fields.items[i].is_hex =
			is_printed_in_hex(print_format, parsed->fields.items[i].name);
	parsed->public.fields = parsed->fields.items;
	parsed->public.field_count = parsed->fields.count;
	return NULL;
}

static char *terminated_copy(struct arena *arena, struct span text)
{
	char *copy = arena_zalloc(arena, text.size + 1);

	if (copy && text.size)
		memcpy(copy, text.data, text.size);
	return copy;
}

struct dwarves_error *tracepoint_parse(const char *system, struct span format, struct tracepoint **out)
{
	struct parsed_tracepoint *parsed = calloc(1, sizeof(*parsed));

	if (!parsed)
		return error_no_memory();

	char *lines = terminated_copy(&parsed->arena, format);

	parsed->format = (struct span){ (uint8_t *)terminated_copy(&parsed->arena, format), format.size };
	parsed->public.system = arena_copy(&parsed->arena, system, strlen(system) + 1);

	bool is_copied = lines && parsed->format.data && parsed->public.system;
	struct dwarves_error *error = is_copied ? parse_lines(parsed, lines) : error_no_memory();

	if (error)
		tracepoint_free(&parsed->public);
	else
		*out = &parsed->public;
	return error;
}

void tracepoint_free(struct tracepoint *tracepoint)
{
	struct parsed_tracepoint *parsed = (struct parsed_tracepoint *)tracepoint;

	if (!parsed)
		return;
	tracepoint_renderer_free(parsed->renderer);
	vector_free(&parsed->fields);
	arena_free(&parsed->arena);
	free(parsed);
}

/* ---- Reading a record ---- */

const struct tracepoint_field *tracepoint_field(const struct tracepoint *tracepoint, const char *name)
{
	for (size_t i = 0; i < tracepoint->field_count; i++)
		if (strcmp(tracepoint->fields[i].name, name) == 0)
			return &tracepoint->fields[i];
	return NULL;
}

static uint64_t load_number(const uint8_t *at, unsigned size, bool is_signed)
{
	uint64_t value = load_unsigned(at, size, false);

	return is_signed ? extend_sign(value, 8 * size) : value;
}

bool tracepoint_number(const struct tracepoint_field *field, struct span record, uint64_t *value)
{
	bool is_number = field->kind == TRACEPOINT_NUMBER || field->kind == TRACEPOINT_POINTER;

	if (!is_number || field->offset + field->size > record.size)
		return false;
	*value = load_number(record.data + field->offset, field->size, field->is_signed);
	return true;
}

bool tracepoint_bytes(const struct tracepoint_field *field, struct span record, struct span *bytes)
{
	size_t offset = field->offset, size = field->size;

	if (!record.data || offset + size > record.size)
		return false;
	if (field->place != TRACEPOINT_IN_PLACE) {
		uint32_t location = load_unsigned(record.data + offset, 4, false);

		offset = (location & 0xffff) + (field->place == TRACEPOINT_REL_LOC ? offset + size : 0);
		size = location >> 16;
		if (offset + size > record.size)
			return false;
	} else if (!size) {
		/* A flexible array, such as ftrace:print's `char buf[]`. */
		size = record.size - offset;
	}
	if (field->kind == TRACEPOINT_STRING)
		size = strnlen((const char *)record.data + offset, size);
	*bytes = (struct span){ record.data + offset, size };
	return true;
}

static void print_number(struct out *out, const struct tracepoint_field *field, const uint8_t *at,
			 unsigned size)
{
	uint64_t value = load_number(at, size, field->is_signed);
	/* Many tracepoints keep an address in an unsigned long. */
	bool is_kernel_address = !field->is_signed && value >> 48 == 0xffff;

	if (field->is_hex || field->kind == TRACEPOINT_POINTER || is_kernel_address)
		out_format(out, "%#" PRIx64, load_number(at, size, false));
	else if (field->is_signed)
		out_format(out, "%" PRId64, (int64_t)value);
	else
		out_decimal(out, value, 0);
}

static void print_string(struct out *out, struct span text)
{
	out_char(out, '"');
	for (size_t i = 0; i < text.size;) {
		char character[5] = { 0 };

		memcpy(character, text.data + i, min_u64(4, text.size - i));

		size_t length = printable_length(character);

		if (character[0] == '"' || character[0] == '\\')
			out_char(out, '\\');
		if (length)
			out_bytes(out, character, length);
		else
			out_format(out, "\\%03o", text.data[i]);
		i += length ?: 1;
	}
	out_char(out, '"');
}

void tracepoint_print_value(struct out *out, const struct tracepoint_field *field, struct span record)
{
	struct span bytes;

	if (!tracepoint_bytes(field, record, &bytes)) {
		out_char(out, '?');
	} else if (field->kind == TRACEPOINT_STRING) {
		print_string(out, bytes);
	} else if (field->kind == TRACEPOINT_ARRAY) {
		unsigned step = bytes.size % field->element_size ? 1 : field->element_size;

		out_char(out, '[');
		for (size_t at = 0; at < bytes.size; at += step) {
			out_text(out, at ? ", " : "");
			print_number(out, field, bytes.data + at, step);
		}
		out_char(out, ']');
	} else {
		print_number(out, field, bytes.data, field->size);
	}
}

void tracepoint_print_fields(struct out *out, const struct tracepoint *tracepoint, struct span record)
{
	const char *separator = "";

	for (size_t i = 0; i < tracepoint->field_count; i++) {
		const struct tracepoint_field *field = &tracepoint->fields[i];

		if (field->is_common)
			continue;
		out_format(out, "%s%s: ", separator, field->name);
		tracepoint_print_value(out, field, record);
		separator = ", ";
	}
}
