#include "methods/columns.h"

#include <ctype.h>
#include <inttypes.h>

void out_column(struct out *out, const char *text)
{
	for (const unsigned char *next = (const unsigned char *)text; next && *next; next++)
		if (isalnum(*next) || strchr("_.-+/@~ ", *next))
			out_char(out, (char)*next);
		else
			out_format(out, "%%%02X", *next);
}

static const char *kind_of(const struct probe_field *field)
{
	static const char *const kinds[] = {
		[REDUCE_INTEGER] = "integer", [REDUCE_BIG_ENDIAN] = "big-endian",
		[REDUCE_POINTER] = "pointer", [REDUCE_LOCK] = "lock",
		[REDUCE_LIST] = "list",	      [REDUCE_HLIST] = "list",
		[REDUCE_WAITERS] = "waiters", [REDUCE_FLOAT] = "float",
	};

	return field->enumeration ? "enum" : kinds[field->reducer];
}

void out_field(struct out *out, const struct probe_field *field)
{
	const struct dwarves_type *type = field->type;

	while (dwarves_type_kind(type) >= DWARVES_CONST && dwarves_type_kind(type) <= DWARVES_ATOMIC)
		type = dwarves_type_target(type);
	out_column(out, field->name);
	out_format(out, ":%s:", kind_of(field));
	out_column(out, dwarves_type_name(type));
	out_format(out, ":%" PRIu64 ":%" PRIu64 ":%u", field->source_offset / 8, field->source_offset % 8,
		   field->bits);
}

void out_enumerator(struct out *out, const struct dwarves_enumerator *constant)
{
	out_format(out, "%s%" PRIu64 ":", constant->is_negative ? "-" : "",
		   constant->is_negative ? -constant->value : constant->value);
	out_column(out, constant->name);
}

struct words source_root(const struct dwarves_model *model)
{
	const struct dwarves_function *function;
	struct words root = words_of("");

	for (size_t i = 0; (function = dwarves_model_function(model, i)); i++) {
		const char *file = function->entity->position.file, *unit = function->entity->position.unit;
		const char *headers = file ? strstr(file, "/include/linux/") : NULL;

		if (headers)
			return (struct words){ .start = file, .end = headers + 1 };
		if (file && !*root.start && strstr(file, unit))
			root = (struct words){ .start = file, .end = strstr(file, unit) };
	}
	return root;
}

void out_method_details(struct out *out, const struct method *method, struct words root)
{
	const struct dwarves_position *position = &method->function->entity->position;
	const char *file = position->file ?: "";

	if (strncmp(file, root.start, words_length(root)) == 0)
		file += words_length(root);
	out_column(out, method->image->module);
	out_char(out, ':');
	out_column(out, file);
	out_format(out, ":%" PRIu64 ":", position->line);
	out_column(out, method->function->parameter_names[method->parameter]);
}

enum number_format field_format(const struct probe_field *field)
{
	if (field->reducer == REDUCE_POINTER)
		return FORMAT_HEX;
	if (field->reducer == REDUCE_FLOAT)
		return FORMAT_FLOAT;
	return field->is_signed ? FORMAT_SIGNED : FORMAT_UNSIGNED;
}

enum number_format result_format(const struct method *method)
{
	const struct dwarves_type *type =
		dwarves_type_strip(dwarves_type_target(method->function->entity->type));

	if (!method->result_bits)
		return FORMAT_NOTHING;
	if (dwarves_type_kind(type) == DWARVES_POINTER)
		return FORMAT_HEX;
	return dwarves_type_is_signed(type) ? FORMAT_SIGNED : FORMAT_UNSIGNED;
}
