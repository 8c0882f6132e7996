#include "pfunct/selection.h"

#include <string.h>

#include "command.h"
#include "dwarves_query.h"
#include "lookup.h"

/* What may_be_wanted() compares with: the loader's context belongs to inputs_load(). */
static const name_list *wanted_names;

bool copy_holds(const struct dwarves_copy *copy, const struct address *wanted, uint64_t *address)
{
	const struct dwarves_place *place = copy->place;
	uint64_t start = place->flags & DWARVES_PLACE_UNLINKED ? place->offset : place->address;
	uint64_t offset = wanted->symbol ? wanted->number : wanted->number - start;

	*address = place->address + offset;
	return offset < place->size &&
	       (!wanted->symbol || (copy->symbol && strcmp(copy->symbol, wanted->symbol) == 0));
}

static bool holds_address(const struct dwarves_function *function, const struct address *wanted)
{
	uint64_t address;

	for (size_t i = 0; dwarves_function_copy(function, i); i++)
		if (copy_holds(dwarves_function_copy(function, i), wanted, &address))
			return true;
	return false;
}

/* Whether @name is @wanted, but for any template arguments that @wanted leaves out. */
static bool reads_as(const char *name, const char *wanted)
{
	while (*name) {
		if (*name == *wanted) {
			name++, wanted++;
			continue;
		}
		if (*name != '<')
			return false;

		int depth = 0;

		do
			depth += (*name == '<') - (*name == '>');
		while (*++name && depth);
		if (depth)
			return false;
	}
	return !*wanted;
}

static bool is_called(const struct dwarves_function *function, const char *wanted)
{
	const struct dwarves_entity *entity = function->entity;
	const struct dwarves_copy *copy;

	if (strncmp(wanted, "::", 2) == 0)
		return reads_as(entity->qualified_name, wanted + 2);
	for (const char *tail = entity->qualified_name; tail;
	     tail = strstr(tail, "::") ? strstr(tail, "::") + 2 : NULL)
		if (reads_as(tail, wanted))
			return true;
	for (size_t i = 0; (copy = dwarves_function_copy(function, i)); i++)
		if (copy->symbol && strcmp(copy->symbol, wanted) == 0)
			return true;
	return entity->linkage_name && strcmp(entity->linkage_name, wanted) == 0;
}

/* gcc also calls a function inlined that it has only cloned, and lists no call that came to no code. */
static bool was_inlined(const struct dwarves_function *function)
{
	return function->inlined_calls ||
	       ((function->entity->flags & DWARVES_INLINED) && !dwarves_function_copy(function, 0));
}

static bool passes_filters(const struct options *options, const type_vector *classes,
			   const struct dwarves_function *function)
{
	unsigned flags = function->entity->flags;
	bool is_method = !options->classes.count, is_marked = flags & DWARVES_DECLARED_INLINE;

	for (size_t i = 0; i < classes->count && !is_method; i++)
		is_method = dwarves_type_method_parameter(classes->items[i], function->entity->type) >= 0;
	return is_method && !(flags & DWARVES_UNDEFINED) &&
	       (!options->externals || (flags & DWARVES_EXTERNAL)) &&
	       (!options->uninlined || (is_marked && !was_inlined(function))) &&
	       (!options->inlined || (!is_marked && was_inlined(function))) &&
	       (!options->address.text || holds_address(function, &options->address));
}

/* When nothing could be read, that has been said, and is the real cause. */
static bool was_read(const struct dwarves_model *model)
{
	return dwarves_model_type(model, 0) || !dwarves_model_problem(model, 0);
}

static void select_named(struct selection *selection, const struct options *options,
			 const type_vector *classes, const char *name)
{
	const struct dwarves_function *function;
	bool exists = false, is_declared = false, takes_all = options->all || options->report;
	size_t matches = 0;

	for (size_t i = 0; (function = dwarves_model_function(selection->model, i)); i++) {
		if (!is_called(function, name))
			continue;
		is_declared = true;
		if (function->entity->flags & DWARVES_UNDEFINED)
			continue;
		exists = true;
		if (passes_filters(options, classes, function) && (!matches++ || takes_all))
			require_memory(vector_push(&selection->functions, function));
	}
	if (!exists && was_read(selection->model))
		complain("function '%s' %s", name,
			 is_declared ? "is only declared; pglobal -fu shows its prototype" : "not found");
	if (matches > 1 && !takes_all)
		remark("%zu functions are called '%s'; -A shows them all", matches, name);
}

static void select_functions(struct selection *selection, const struct options *options)
{
	const struct dwarves_function *function;
	type_vector classes = { 0 };

	for (size_t i = 0; i < options->classes.count; i++)
		lookup_types(selection->model, options->classes.items[i], false, &classes);
	for (size_t i = 0; i < options->names.count; i++)
		select_named(selection, options, &classes, options->names.items[i]);
	for (size_t i = 0; !options->names.count && (function = dwarves_model_function(selection->model, i));
	     i++)
		if (passes_filters(options, &classes, function))
			require_memory(vector_push(&selection->functions, function));
	if (options->address.text && !selection->functions.count && was_read(selection->model))
		complain("No function found at %s!", options->address.text);
	vector_free(&classes);
}

/* Every way to name a function has the start of its plain name in it, but for a mangled operator or
 * destructor. */
static bool may_be_wanted(void *context __attribute__((unused)), const char *name,
			  const struct dwarves_type *prototype __attribute__((unused)))
{
	for (size_t i = 0; i < wanted_names->count; i++) {
		const char *wanted = wanted_names->items[i];

		if (memmem(wanted, strlen(wanted), name, strcspn(name, "<")) ||
		    strncmp(wanted, "_Z", 2) == 0 || strncmp(wanted, "_R", 2) == 0)
			return true;
	}
	return false;
}

void selection_load(struct selection *selection, struct options *options, unsigned parts)
{
	const name_list symbol = { &options->address.symbol, options->address.symbol != NULL };

	wanted_names = options->names.count ? &options->names : &symbol;
	/* Bodies take most of the time and memory, but only all of them tell where a function was inlined. */
	if (options->report == 't' || options->inlined || options->uninlined)
		parts |= DWARVES_LOAD_BODIES;
	else if ((parts & DWARVES_LOAD_BODIES) && wanted_names->count)
		options->inputs.load.keep_function = may_be_wanted;
	*selection = (struct selection){ inputs_load(&options->inputs, options->files.items,
						     options->files.count, parts) };
	wanted_names = NULL;
	if (parts & DWARVES_LOAD_FUNCTIONS)
		select_functions(selection, options);
}

void selection_free(struct selection *selection)
{
	dwarves_model_free(selection->model);
	vector_free(&selection->functions);
}
