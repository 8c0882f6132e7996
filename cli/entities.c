#include "entities.h"

#include <inttypes.h>
#include <stdlib.h>

#include "command.h"

char *declaration_line(const struct dwarves_type *type, const char *name)
{
	const struct dwarves_print_opts opts = { sizeof(opts), DWARVES_PRINT_QUIET, .type_width = 1 };
	char *text = NULL;

	exit_on(dwarves_type_declaration(type, name, &opts, &text));
	return text;
}

char *prototype_line(const struct dwarves_function *function, unsigned flags)
{
	const struct dwarves_print_opts opts = { sizeof(opts), flags };
	char *text = NULL;

	exit_on(dwarves_function_declaration(function, &opts, &text));
	return text;
}

static bool has_address(const struct dwarves_place *place)
{
	return place && !(place->flags & (DWARVES_PLACE_UNLINKED | DWARVES_PLACE_THREAD_LOCAL));
}

void out_place(struct out *out, const struct dwarves_place *place)
{
	out_name(out, place->section ? place->section : "(no section)");
	out_format(out, has_address(place) ? " 0x%" PRIx64 : "+0x%" PRIx64,
		   has_address(place) ? place->address : place->offset);
}

void out_source(struct out *out, const struct dwarves_position *position)
{
	out_name(out, position->file ? position->file : position->unit);
	if (position->file && position->line)
		out_format(out, ":%" PRIu64, position->line);
}

void json_place(struct out *out, const struct dwarves_place *place)
{
	json_string(out, "section", place ? place->section : NULL);
	json_number_or_null(out, "address", place ? place->address : 0, has_address(place));
	json_number_or_null(out, "offset", place ? place->offset : 0, place && place->section);
	json_number_or_null(out, "size", place ? place->size : 0, place);
}

/* Frees @declaration. */
static void json_open_entity(struct out *out, const struct dwarves_entity *entity, const char *kind,
			     char *declaration)
{
	bool is_exported = entity->flags & DWARVES_EXPORTED;

	json_open_named(out, entity->qualified_name);
	json_string(out, "kind", kind);
	json_string(out, "linkage_name", entity->linkage_name);
	json_string(out, "declaration", declaration);
	json_string(out, "input", entity->input);
	json_string(out, "unit", entity->position.unit);
	json_string(out, "file", entity->position.file);
	json_number_or_null(out, "line", entity->position.line, entity->position.line);
	json_boolean(out, "defined", !(entity->flags & DWARVES_UNDEFINED));
	json_boolean(out, "external", entity->flags & DWARVES_EXTERNAL);
	json_boolean(out, "weak", entity->flags & DWARVES_WEAK);
	if (!is_exported && (entity->flags & DWARVES_EXPORT_UNKNOWN))
		json_string(out, "exported", NULL);
	else
		json_boolean(out, "exported", is_exported);
	json_boolean(out, "typed", !(entity->flags & DWARVES_UNTYPED));
	json_boolean(out, "from_declaration", entity->flags & DWARVES_FROM_DECLARATION);
	free(declaration);
}

void json_open_variable(struct out *out, const struct dwarves_variable *variable)
{
	const struct dwarves_entity *entity = variable->entity;
	unsigned flags = variable->place ? variable->place->flags : 0;

	json_open_entity(out, entity, "variable", declaration_line(entity->type, entity->qualified_name));
	json_string(out, "symbol", variable->symbol);
	json_place(out, variable->place);
	json_boolean(out, "writable", flags & DWARVES_PLACE_WRITABLE);
	json_boolean(out, "thread_local", flags & DWARVES_PLACE_THREAD_LOCAL);
	json_boolean(out, "per_cpu", flags & DWARVES_PLACE_PER_CPU);
	json_number(out, "declarations", entity->declarations);
}

/* Those of parameter @owner, or for -1 of the function itself; nothing if there are none. */
static void json_tags(struct out *out, const struct dwarves_function *function, int owner)
{
	const char *tag;
	size_t count = 0;
	int parameter;

	for (size_t i = 0; (tag = dwarves_function_tag(function, i, &parameter)); i++) {
		if (parameter != owner)
			continue;
		if (!count++)
			json_open_array(out, "tags");
		json_string(out, NULL, tag);
	}
	if (count)
		json_close_array(out);
}

void json_open_function(struct out *out, const struct dwarves_function *function, unsigned flags)
{
	json_open_entity(out, function->entity, "function", prototype_line(function, flags));
	json_number(out, "size", function->code_size);
	json_number(out, "definitions", function->definitions);
	json_boolean(out, "declared_inline", function->entity->flags & DWARVES_DECLARED_INLINE);
	json_boolean(out, "inlined", function->entity->flags & DWARVES_INLINED);
	json_number_or_null(out, "calling_convention", function->calling_convention,
			    function->calling_convention);
	json_tags(out, function, -1);
	json_open_array(out, "parameters");
	for (size_t i = 0; i < function->parameter_count; i++) {
		char *type = declaration_line(dwarves_type_parameter(function->entity->type, i), NULL);

		json_open_named(out, function->parameter_names[i]);
		json_string(out, "type", type);
		json_tags(out, function, (int)i);
		json_close_object(out);
		free(type);
	}
	json_close_array(out);
}

void json_open_copy(struct out *out, const struct dwarves_copy *copy)
{
	json_open_named(out, copy->symbol);
	json_string(out, "input", copy->place->input);
	json_string(out, "unit", copy->unit_name);
	json_place(out, copy->place);
	json_boolean(out, "clone", copy->flags & DWARVES_COPY_CLONE);
	json_boolean(out, "part", copy->flags & DWARVES_COPY_PART);
	json_boolean(out, "cold", copy->flags & DWARVES_COPY_COLD);
}

void json_copies(struct out *out, const struct dwarves_function *function)
{
	const struct dwarves_copy *copy;

	json_open_array(out, "copies");
	for (size_t i = 0; (copy = dwarves_function_copy(function, i)); i++) {
		json_open_copy(out, copy);
		json_close_object(out);
	}
	json_close_array(out);
}

void remark_untyped(size_t count)
{
	if (count)
		remark("the types shown for %zu of these mean nothing, since the debug info has none: "
		       "compile with -g, "
		       "not -g1 or -gline-tables-only",
		       count);
}
