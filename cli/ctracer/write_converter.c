/* The tables of ctracer2ostra.c, which tell the converter how to read a record and what to call things. */
#include <ctype.h>
#include <inttypes.h>

#include "tracer.h"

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
		[REDUCE_WAITERS] = "waiters",
	};

	return field->enumeration ? "enum" : kinds[field->reducer];
}

/* NAME:KIND:TYPE:OFFSET:BIT:WIDTH */
static void out_field(struct out *out, const struct probe_field *field)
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

void write_field_list(struct out *out, const struct probe_plan *plan)
{
	for (size_t i = 0; i < plan->fields.count; i++) {
		out_field(out, &plan->fields.items[i]);
		out_char(out, '\n');
	}
}

static void write_preamble(struct out *out, const struct probe_field *field)
{
	const struct dwarves_enumerator *constant;

	out_text(out, "\t\"#field:");
	out_field(out, field);
	out_text(out, "\",\n");
	for (size_t i = 0; field->enumeration && (constant = dwarves_type_enumerator(field->enumeration, i));
	     i++) {
		out_format(out, "\t\"#enum:%s%" PRIu64 ":", constant->is_negative ? "-" : "",
			   constant->is_negative ? -constant->value : constant->value);
		out_column(out, constant->name);
		out_text(out, "\",\n");
	}
}

static void write_result(struct out *out, const struct probe_method *method)
{
	const struct dwarves_type *type =
		dwarves_type_strip(dwarves_type_target(method->function->entity->type));

	if (!method->result_bits)
		out_text(out, "0, CTRACER_NOTHING");
	else if (dwarves_type_kind(type) == DWARVES_POINTER)
		out_text(out, "64, CTRACER_HEX");
	else
		out_format(out, "%u, CTRACER_%s", method->result_bits,
			   dwarves_type_is_signed(type) ? "SIGNED" : "UNSIGNED");
}

/* The top of the kernel's sources as it was when they were built, with its slash; to be freed. */
static char *source_root(const struct dwarves_model *model)
{
	const struct dwarves_function *function;
	const char *root = "", *end = root;

	for (size_t i = 0; (function = dwarves_model_function(model, i)); i++) {
		const char *file = function->entity->position.file, *unit = function->entity->position.unit;
		const char *headers = file ? strstr(file, "/include/linux/") : NULL;

		if (headers)
			return text_format("%.*s/", (int)(headers - file), file);
		if (file && !*root && strstr(file, unit)) {
			root = file;
			end = strstr(file, unit);
		}
	}
	return text_format("%.*s", (int)(end - root), root);
}

/* MODULE:FILE:LINE:PARAMETER */
static void write_function(struct out *out, const struct probe_method *method, const char *root)
{
	const struct dwarves_position *position = &method->function->entity->position;
	const char *file = position->file ? position->file : "";

	out_text(out, "\t{ \"");
	out_column(out, method->label);
	out_text(out, "\", \"");
	out_column(out, method->image->module);
	out_char(out, ':');
	out_column(out, strncmp(file, root, strlen(root)) == 0 ? file + strlen(root) : file);
	out_format(out, ":%" PRIu64 ":", position->line);
	out_column(out, method->function->parameter_names[method->parameter]);
	out_text(out, "\", ");
	write_result(out, method);
	out_text(out, " },\n");
}

void write_tables(struct out *out, const struct probe_plan *plan)
{
	char *root = source_root(plan->model);

	out_format(out,
		   "#include \"ctracer_convert.h\"\n\nstatic const char *const preamble[] = "
		   "{\n\t\"#class:%s\",\n",
		   plan->name);
	for (size_t i = 0; i < plan->fields.count; i++)
		write_preamble(out, &plan->fields.items[i]);
	out_text(out, "\tNULL,\n};\n\nstatic const struct ctracer_field fields[] = {\n");
	for (size_t i = 0; i < plan->fields.count; i++) {
		const struct probe_field *field = &plan->fields.items[i];
		const char *format = field->is_signed ? "SIGNED" : "UNSIGNED";

		out_format(out, "\t{ %" PRIu64 ", %u, CTRACER_%s },\n", field->offset, field->bits,
			   field->reducer == REDUCE_POINTER ? "HEX" : format);
	}
	out_text(
		out,
		"\t{ 0, 0, CTRACER_NOTHING },\n};\n\nstatic const struct ctracer_function functions[] = {\n");
	for (size_t i = 0; i < plan->probed.count; i++)
		write_function(out, &plan->probed.items[i], root);
	out_text(out, "};\n");
	free(root);
}
