/* The tables of ctracer2ostra.c, which tell the converter how to read a record and what to call things. */
#include <inttypes.h>

#include "tracer.h"

static const char *const format_names[] = {
	[FORMAT_NOTHING] = "NOTHING",
	[FORMAT_UNSIGNED] = "UNSIGNED",
	[FORMAT_SIGNED] = "SIGNED",
	[FORMAT_HEX] = "HEX",
};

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
		out_text(out, "\t\"#enum:");
		out_enumerator(out, constant);
		out_text(out, "\",\n");
	}
}

static void write_function(struct out *out, const struct method *method, struct words root)
{
	out_text(out, "\t{ \"");
	out_column(out, method->label);
	out_text(out, "\", \"");
	out_method_details(out, method, root);
	out_format(out, "\", %u, CTRACER_%s },\n", method->result_bits, format_names[result_format(method)]);
}

void write_tables(struct out *out, const struct probe_plan *plan)
{
	struct words root = source_root(plan->model);

	out_format(out,
		   "#include \"ctracer_convert.h\"\n\nstatic const char *const preamble[] = "
		   "{\n\t\"#class:%s\",\n",
		   plan->name);
	for (size_t i = 0; i < plan->fields.count; i++)
		write_preamble(out, &plan->fields.items[i]);
	out_text(out, "\tNULL,\n};\n\nstatic const struct ctracer_field fields[] = {\n");
	for (size_t i = 0; i < plan->fields.count; i++) {
		const struct probe_field *field = &plan->fields.items[i];

		out_format(out, "\t{ %" PRIu64 ", %u, CTRACER_%s },\n", field->offset, field->bits,
			   format_names[field_format(field)]);
	}
	out_text(
		out,
		"\t{ 0, 0, CTRACER_NOTHING },\n};\n\nstatic const struct ctracer_function functions[] = {\n");
	for (size_t i = 0; i < plan->probed.count; i++)
		write_function(out, &plan->probed.items[i], root);
	out_text(out, "};\n");
}
