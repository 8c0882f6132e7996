#include "records/request.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "model/names.h"

enum modifier {
	SIZEOF,
	TYPE,
	TYPE_ENUM,
	FILTER,
	RANGE,
	MODIFIER_COUNT,
};

static struct dwarves_error *not_found(const struct dwarves_model *model, const char *name)
{
	const char *near;

	if (names_suggest(model, name, &near, 1))
		return error_new("type '%s' not found; did you mean '%s'?", name, near);
	return error_new("type '%s' not found", name);
}

struct dwarves_error *find_record_type(const struct dwarves_model *model, const char *name, bool is_optional,
				       const struct dwarves_type **out)
{
	const struct dwarves_type *found = NULL, *first = names_find(model, name, NULL);

	for (const struct dwarves_type *each = first; each; each = names_find(model, name, each)) {
		const struct dwarves_type *body = type_definition(type_strip(each), NULL);

		if (!body || type_has(body, TRAIT_SIZE_UNKNOWN))
			continue;
		if (found && found != body)
			return error_new("several types are called '%s': add a keyword or a scope, "
					 "or read only the object that has the right one",
					 name);
		found = body;
	}
	if (!found && !is_optional)
		return first ? error_new("type '%s' has no known size", name) : not_found(model, name);
	*out = found ?: *out;
	return NULL;
}

bool parse_integer(const char *text, uint64_t *out)
{
	const char *digits = text + (*text == '-');
	char *end;

	errno = 0;
	*out = strtoull(text, &end, strncasecmp(digits, "0x", 2) == 0 ? 16 : 10);
	return isdigit((unsigned char)*digits) && !*end && !errno;
}

static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length && text[length - 1] == ' ')
		text[--length] = '\0';
	return text + strspn(text, " ");
}

static struct dwarves_error *split_modifiers(char *list, char *values[MODIFIER_COUNT])
{
	static const char *const names[] = { "sizeof", "type", "type_enum", "filter", "range" };

	for (char *value; (value = strsep(&list, ","));) {
		char *name = trim(strsep(&value, "="));
		size_t i = 0;

		while (i < MODIFIER_COUNT && strcmp(name, names[i]) != 0)
			i++;
		if (i == MODIFIER_COUNT)
			return error_new(
				"unknown modifier '%s': they are sizeof, type, type_enum, filter and range",
				name);
		if (values[i])
			return error_new("%s is given twice", name);
		if (!value && i != SIZEOF && i != TYPE)
			return error_new("%s needs a value", name);
		/* The members that these two stand for by default are called size and type. */
		if (!value)
			name[strlen("size")] = '\0';
		values[i] = value ? trim(value) : name;
	}
	return NULL;
}

static struct dwarves_error *add_kind_enums(struct request *request, const struct dwarves_model *model,
					    char *list)
{
	for (char *name; (name = strsep(&list, "+"));) {
		const struct dwarves_type *type = NULL;
		struct dwarves_error *error = find_record_type(model, trim(name), false, &type);

		if (error)
			return error;
		if (!type || type->key.kind != DWARVES_ENUM)
			return error_new("'%s' is not an enum", name);
		if (!vector_push(&request->kind_enums, type))
			return error_no_memory();
	}
	return NULL;
}

static struct dwarves_error *parse_kind(struct request *request, const struct dwarves_model *model,
					const char *member, char *enums)
{
	struct dwarves_error *error = slot_find_number(request->type, member, &request->kind);

	if (error || enums)
		return error ?: add_kind_enums(request, model, enums);
	if (request->kind.type->key.kind != DWARVES_ENUM)
		return error_new("member '%s' is not an enum: name one with type_enum=", member);
	return vector_push(&request->kind_enums, request->kind.type) ? NULL : error_no_memory();
}

static bool find_constant(const struct dwarves_type *type, const char *name, uint64_t *value)
{
	for (uint32_t i = 0; i < type->key.enumerator_count; i++) {
		if (type->enumerators[i].name && strcmp(type->enumerators[i].name, name) == 0) {
			*value = type->enumerators[i].value;
			return true;
		}
	}
	return false;
}

static struct dwarves_error *parse_filter(struct request *request, char *text)
{
	char *relation = strstr(text, "==") ?: strstr(text, "!=");

	if (!relation)
		return error_new("a filter is MEMBER==VALUE or MEMBER!=VALUE");
	request->filter_excludes = *relation == '!';
	*relation = '\0';

	const char *value = trim(relation + 2);
	struct dwarves_error *error = slot_find_number(request->type, trim(text), &request->filtered);

	if (error || parse_integer(value, &request->filter_value) ||
	    find_constant(request->filtered.type, value, &request->filter_value))
		return error;
	for (size_t i = 0; i < request->kind_enums.count; i++)
		if (find_constant(request->kind_enums.items[i], value, &request->filter_value))
			return NULL;
	return error_new("'%s' is neither a number nor a constant of the member's enum or of type_enum",
			 value);
}

static struct dwarves_error *apply_modifiers(struct request *request, const struct dwarves_model *model,
					     char *list)
{
	char *values[MODIFIER_COUNT] = { 0 };
	struct dwarves_error *error = split_modifiers(list, values);

	request->has_modifiers = true;
	request->range = values[RANGE];
	if (!error && values[SIZEOF])
		error = slot_find_number(request->type, values[SIZEOF], &request->length);
	if (!error && (values[TYPE] || values[TYPE_ENUM]))
		error = parse_kind(request, model, values[TYPE] ?: "type", values[TYPE_ENUM]);
	if (!error && values[FILTER])
		error = parse_filter(request, values[FILTER]);
	return error;
}

struct dwarves_error *request_parse(struct request *request, const struct dwarves_model *model,
				    const char *text)
{
	*request = (struct request){ strdup(text) };
	if (!request->text)
		return error_no_memory();

	/* Template arguments may have parentheses too, but do not end in one. */
	char *list = strrchr(request->text, '('), *end = list ? strchr(list, ')') : NULL;
	bool has_list = end && !end[1];

	if (has_list)
		*list = *end = '\0';
	request->name = trim(request->text);

	struct dwarves_error *error = find_record_type(model, request->name, false, &request->type);

	if (error)
		return error;
	if (!request->type->key.size)
		return error_new("type '%s' has no bytes", request->name);
	return has_list ? error_prefix(apply_modifiers(request, model, list + 1), "%s", text) : NULL;
}

void request_free(struct request *request)
{
	free(request->text);
	vector_free(&request->kind_enums);
}

const struct dwarves_enumerator *request_kind(const struct request *request, const struct record *record)
{
	const struct dwarves_enumerator *found = NULL;

	for (size_t i = 0; i < request->kind_enums.count && !found; i++)
		found = slot_enumerator(&request->kind, slot_read(&request->kind, record).low,
					request->kind_enums.items[i]);
	return found;
}

bool request_accepts(const struct request *request, const struct record *record)
{
	const struct slot *slot = &request->filtered;

	return !slot->type || slot_holds(slot, slot_read(slot, record).low, request->filter_value) !=
				      request->filter_excludes;
}
