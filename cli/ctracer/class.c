/* Loading the files, and finding the struct to trace. */
#include <errno.h>
#include <unistd.h>

#include "command.h"
#include "lookup.h"
#include "tracer.h"

#define PARTS (DWARVES_LOAD_UNITS | DWARVES_LOAD_FUNCTIONS | DWARVES_LOAD_LOCATIONS | DWARVES_LOAD_SYMBOLS)

/* For keep_function(), as inputs_load() keeps the context to itself. */
static const char *wanted_name;

static bool is_transparent(const struct dwarves_type *type)
{
	return dwarves_type_kind(type) >= DWARVES_CONST && dwarves_type_kind(type) <= DWARVES_TYPEDEF;
}

static bool may_point_to_class(const struct dwarves_type *type)
{
	while (is_transparent(type))
		type = dwarves_type_target(type);
	if (dwarves_type_kind(type) != DWARVES_POINTER)
		return false;
	do {
		type = dwarves_type_target(type);
		if (dwarves_type_name(type) && strcmp(dwarves_type_name(type), wanted_name) == 0)
			return true;
	} while (is_transparent(type));
	return false;
}

static bool keep_function(void *context __attribute__((unused)), const char *name __attribute__((unused)),
			  const struct dwarves_type *prototype)
{
	for (size_t i = 0; dwarves_type_parameter(prototype, i); i++)
		if (may_point_to_class(dwarves_type_parameter(prototype, i)))
			return true;
	return false;
}

bool class_is_target(const struct tracer *tracer, const struct dwarves_type *type, size_t unit)
{
	type = dwarves_type_strip(type);
	if (dwarves_type_kind(type) != DWARVES_POINTER)
		return false;
	type = dwarves_type_strip(dwarves_type_target(type));
	return dwarves_type_definition_in(type, unit) == tracer->class;
}

static size_t count_methods(const struct tracer *tracer)
{
	const struct dwarves_function *function;
	size_t count = 0;

	for (size_t i = 0; (function = dwarves_model_function(tracer->model, i)); i++)
		for (size_t j = 0; j < function->parameter_count; j++)
			count += class_is_target(tracer, dwarves_type_parameter(function->entity->type, j),
						 function->entity->unit);
	return count;
}

/* Of several structs with one name, the one that most functions take. */
static void choose_class(struct tracer *tracer, const type_vector *found)
{
	const struct dwarves_type *best = NULL;
	size_t most = 0, candidates = 0;

	for (size_t i = 0; i < found->count; i++) {
		tracer->class = dwarves_type_definition(dwarves_type_strip(found->items[i]), NULL);
		if (!tracer->class || !dwarves_type_summary(tracer->class) || tracer->class == best)
			continue;

		size_t count = count_methods(tracer);

		if (!candidates++ || count > most) {
			best = tracer->class;
			most = count;
		}
	}
	tracer->class = best;
	if (!best)
		exit_on(error_new("'%s' is not a struct or union that these files define", tracer->name));
	if (candidates > 1)
		remark("%zu different types are called %s: tracing the one of %s, which most functions take",
		       candidates, tracer->name, dwarves_type_position(best)->unit);
}

static void load(struct tracer *tracer)
{
	struct options *options = &tracer->options;
	type_vector found = { 0 };

	options->inputs.load.keep_function = keep_function;
	options->inputs.load.formats = DWARVES_DWARF_ONLY;
	tracer->model = inputs_load(&options->inputs, (const char *const *)options->files.items,
				    options->files.count, PARTS);
	if (command_status() != EXIT_SUCCESS)
		exit_on(error_new("nothing was generated: it takes a kernel with debug information, such as "
				  "that of: sudo apt install linux-image-$(uname -r)-dbg"));
	if (!lookup_types(tracer->model, options->class_name, false, &found))
		exit_on(error_new("to list the structs: pahole --sizes %s; for a module's, add its file, or: "
				  "make CLASS=%s MODULES=NAME",
				  options->files.items[0], tracer->name));
	choose_class(tracer, &found);
	vector_free(&found);
}

void class_load(struct tracer *tracer)
{
	static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
	const char *given = tracer->options.class_name, *space = strrchr(given, ' ');

	wanted_name = tracer->name = space ? space + 1 : given;
	if (!*tracer->name || tracer->name[strspn(tracer->name, letters)])
		exit_on(error_new("'%s' is not the name of a struct, which comes after the files", given));
	for (size_t i = 0; i < tracer->options.files.count; i++) {
		const char *path = tracer->options.files.items[i];

		if (access(path, R_OK) != 0 && errno == EACCES)
			exit_on(error_new("%s: permission denied: sudo chmod a+r %s", path, path));
	}
	load(tracer);

	const char *tag = dwarves_type_name(tracer->class);

	/* The user named a typedef, and functions that go by the struct's own name were passed over. */
	if (tag && strcmp(tag, tracer->name) != 0) {
		char *copy = text_format("%s", tag);

		dwarves_model_free(tracer->model);
		wanted_name = copy;
		load(tracer);
		free(copy);
	}
	wanted_name = NULL;
}

static void free_methods(method_vector *methods)
{
	for (size_t i = 0; i < methods->count; i++)
		free(methods->items[i].label);
	vector_free(methods);
}

void tracer_free(struct tracer *tracer)
{
	struct options *options = &tracer->options;

	for (size_t i = 0; i < tracer->images.count; i++) {
		struct image *image = &tracer->images.items[i];

		free(image->module);
		vector_free(&image->symbols);
		vector_free(&image->forbidden);
		map_free(&image->anchors);
	}
	for (size_t i = 0; i < tracer->fields.count; i++)
		free(tracer->fields.items[i].name);
	vector_free(&tracer->images);
	vector_free(&tracer->fields);
	free_methods(&tracer->probed);
	free_methods(&tracer->skipped);
	dwarves_model_free(tracer->model);
	inputs_free(&options->inputs);
	names_free(&options->files);
	names_free(&options->fields);
	names_free(&options->functions);
	names_free(&options->enums);
	names_free(&options->blacklist);
}
