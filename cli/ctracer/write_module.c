/* The generated sources of ctracer.ko. They hold offsets and no kernel type, so they need none of its
 * headers. */
#include <ctype.h>
#include <inttypes.h>

#include "command.h"
#include "tracer.h"

static unsigned storage_bits(const struct probe_field *field)
{
	unsigned bits = 8;

	while (bits < field->bits)
		bits *= 2;
	return bits;
}

/* The number keeps names apart from each other and from the kernel's macros. */
static void out_identifier(struct out *out, const struct probe_plan *plan, const struct probe_field *field)
{
	out_format(out, "m%td_", field - plan->fields.items);
	for (const char *next = field->name; *next; next++)
		out_char(out, isalnum((unsigned char)*next) ? *next : '_');
}

/* What goes between the quotes of a C string. */
static void out_literal(struct out *out, const void *bytes, size_t size)
{
	for (const unsigned char *next = bytes; size--; next++)
		if (isalnum(*next) || *next == '_' || *next == '.')
			out_char(out, (char)*next);
		else
			out_format(out, "\\%03o", *next);
}

static int compare_offsets(const void *one, const void *other)
{
	const struct probe_field *const *a = one, *const *b = other;

	return COMPARE((*a)->offset, (*b)->offset);
}

void write_classes(struct out *out, const struct probe_plan *plan)
{
	VECTOR(const struct probe_field *) order = { 0 };

	for (size_t i = 0; i < plan->fields.count; i++)
		require_memory(vector_push(&order, &plan->fields.items[i]));
	vector_sort(&order, compare_offsets);
	out_format(out, "#pragma once\n\n#include \"ctracer_log.h\"\n\nstruct ctracer_mini_%s {\n",
		   plan->name);
	for (size_t i = 0; i < order.count; i++) {
		const struct probe_field *field = order.items[i];

		out_format(out, "\t%sint%u_t ", field->is_signed ? "" : "u", storage_bits(field));
		out_identifier(out, plan, field);
		if (field->bits < storage_bits(field))
			out_format(out, ":%u", field->bits);
		out_format(out, "; /* %" PRIu64 ":%" PRIu64 " */\n", field->offset / 8, field->offset % 8);
	}
	out_format(out, "};\n\n_Static_assert(sizeof(struct ctracer_mini_%s) == %" PRIu64, plan->name,
		   plan->state_size);
	out_text(out, ", \"the converter expects this size\");\n");
	vector_free(&order);
}

static void write_reading(struct out *out, const struct probe_field *field)
{
	static const char *const reducers[] = {
		[REDUCE_LOCK] = "is_locked",	 [REDUCE_LIST] = "list_length",
		[REDUCE_HLIST] = "hlist_length", [REDUCE_WAITERS] = "list_length",
		[REDUCE_FLOAT] = NULL,
	};
	uint64_t byte = field->source_offset / 8, bit = field->source_offset % 8;

	if (reducers[field->reducer])
		out_format(out, "ctracer_%s(source, %" PRIu64 ")", reducers[field->reducer], byte);
	else if (bit || field->bits < storage_bits(field))
		out_format(out, "ctracer_bits(source, %" PRIu64 ", %" PRIu64 ", %u)", byte, bit, field->bits);
	else
		out_format(out, "ctracer_%s(source, %" PRIu64 ", %u)",
			   field->reducer == REDUCE_BIG_ENDIAN ? "big_endian" : "integer", byte,
			   field->bits / 8);
}

void write_collector(struct out *out, const struct probe_plan *plan)
{
	out_format(out,
		   "#include \"ctracer_module.h\"\n#include \"ctracer_classes.h\"\n\n"
		   "const unsigned int ctracer_state_size = sizeof(struct ctracer_mini_%s);\n\n"
		   "void ctracer_collect(struct ctracer_source *source, void *state)\n{\n",
		   plan->name);
	if (plan->fields.count)
		out_format(out, "\tstruct ctracer_mini_%s *mini = state;\n\n", plan->name);
	else if (dwarves_type_size(plan->class))
		out_text(out, "\tctracer_integer(source, 0, 1);\n");
	for (size_t i = 0; i < plan->fields.count; i++) {
		out_text(out, "\tmini->");
		out_identifier(out, plan, &plan->fields.items[i]);
		out_text(out, " = ");
		write_reading(out, &plan->fields.items[i]);
		out_text(out, ";\n");
	}
	out_text(out, "}\n");
}

static void write_image(struct out *out, const struct probe_image *image)
{
	out_text(out, image->module ? "\t{ \"" : "\t{ NULL, \"");
	if (image->module) {
		out_literal(out, image->module, strlen(image->module));
		out_text(out, "\", \"");
	}
	for (size_t i = 0; i < image->build_id_size; i++)
		out_format(out, "\\x%02x", image->build_id[i]);
	out_format(out, "\", %zu },\n", image->build_id_size);
}

static void write_method(struct out *out, const struct method *method)
{
	out_text(out, "\t{ \"");
	if (method->image->module) {
		out_literal(out, method->image->module, strlen(method->image->module));
		out_char(out, ':');
	}
	out_literal(out, method->anchor->name, strlen(method->anchor->name));
	out_format(out, "\", 0x%" PRIx64 ", %u }, /* ",
		   method->copy->place->offset - method->anchor->place->offset, method->argument);
	out_column(out, method->label);
	out_text(out, " */\n");
}

void write_methods(struct out *out, const struct probe_plan *plan)
{
	out_text(out, "#include \"ctracer_module.h\"\n\nconst struct ctracer_image ctracer_images[] = {\n");
	for (size_t i = 0; i < plan->images.count; i++)
		if (plan->images.items[i].is_probed || !plan->images.items[i].module)
			write_image(out, &plan->images.items[i]);
	out_text(out, "};\n\nconst struct ctracer_method ctracer_methods[] = {\n");
	for (size_t i = 0; i < plan->probed.count; i++)
		write_method(out, &plan->probed.items[i]);
	out_text(out, "};\n\nconst unsigned int ctracer_image_count = ARRAY_SIZE(ctracer_images);\n"
		      "const unsigned int ctracer_method_count = ARRAY_SIZE(ctracer_methods);\n");
}
