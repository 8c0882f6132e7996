#include "pfunct/selection.h"

#include <fnmatch.h>
#include <string.h>

#include "command.h"
#include "dwarves_query.h"
#include "lookup.h"
#include "pfunct/loading.h"
#include "symbol_report.h"

/* gcc also calls a function inlined that it has only cloned, and lists no call that came to no code. */
static bool was_inlined(const struct dwarves_function *function)
{
	return function->inlined_calls ||
	       ((function->entity->flags & DWARVES_INLINED) && !dwarves_function_copy(function, 0));
}

static bool holds_any_address(const struct options *options, const struct dwarves_function *function)
{
	for (size_t i = 0; i < options->addresses.count; i++)
		if (function_holds(function, &options->addresses.items[i]))
			return true;
	return false;
}

static bool passes_filters(const struct options *options, const type_vector *classes,
			   const struct dwarves_function *function)
{
	unsigned flags = function->entity->flags;
	bool is_method = !options->classes.count, is_marked = flags & DWARVES_DECLARED_INLINE;

	for (size_t i = 0; i < classes->count && !is_method; i++)
		is_method = dwarves_type_method_parameter(classes->items[i], function->entity->type) >= 0;
	return is_method && (!options->externals || (flags & DWARVES_EXTERNAL)) &&
	       (!options->uninlined || (is_marked && !was_inlined(function))) &&
	       (!options->inlined || (!is_marked && was_inlined(function))) &&
	       (!options->addresses.count || holds_any_address(options, function)) &&
	       filter_keeps_entity(&options->filter, function->entity);
}

/* When nothing could be read, that has been said, and is the real cause. */
static bool was_read(const struct dwarves_model *model)
{
	return dwarves_model_type(model, 0) || !dwarves_model_problem(model, 0);
}

/* "'NAME' is an alias of OTHER", through complain() or remark(). */
static void explain_symbol(void (*say)(const char *format, ...), const struct dwarves_symbol *symbol)
{
	struct out reason = { 0 };

	out_symbol_reason(&reason, symbol);
	say("'%s' is %s", symbol->name, require_text(&reason));
	exit_on(out_finish(&reason));
}

/* For a name that no definition has. */
static void select_by_symbol(struct selection *selection, const struct options *options,
			     const type_vector *classes, const char *name)
{
	const struct dwarves_symbol *symbol = is_glob(name) ? NULL : symbol_named(selection->model, name);
	const struct dwarves_function *function;
	bool is_declared = false;

	if (symbol) {
		explain_symbol(symbol->function ? remark : complain, symbol);
		if (symbol->function && passes_filters(options, classes, symbol->function))
			require_memory(vector_push(&selection->functions, symbol->function));
		return;
	}
	for (size_t i = 0; (function = dwarves_model_function(selection->model, i)); i++)
		is_declared |= dwarves_function_is_called(function, name);
	if (was_read(selection->model))
		complain("function '%s' %s", name,
			 is_declared ? "is only declared; pglobal -fu shows its prototype" : "not found");
}

static bool matches_glob(const struct dwarves_function *function, const char *glob)
{
	return fnmatch(glob, function->entity->qualified_name, 0) == 0 ||
	       fnmatch(glob, function->entity->name, 0) == 0;
}

/* False if no definition has the name. A glob takes every function that it matches. */
static bool select_matching(struct selection *selection, const struct options *options,
			    const type_vector *classes, const char *name, bool as_glob)
{
	const struct dwarves_function *function;
	bool exists = false, takes_all = options->all || options->report || as_glob;
	size_t matches = 0;

	for (size_t i = 0; (function = dwarves_model_function(selection->model, i)); i++) {
		if (!function_has_definition(function) ||
		    !(as_glob ? matches_glob(function, name) : dwarves_function_is_called(function, name)))
			continue;
		exists = true;
		if (passes_filters(options, classes, function) && (!matches++ || takes_all))
			require_memory(vector_push(&selection->functions, function));
	}
	if (matches > 1 && !takes_all)
		remark("%zu functions are called '%s'; -A shows them all", matches, name);
	return exists;
}

/* `operator*` is a name before it is a glob. */
static void select_named(struct selection *selection, const struct options *options,
			 const type_vector *classes, const char *name)
{
	if (!select_matching(selection, options, classes, name, false) &&
	    !(is_glob(name) && select_matching(selection, options, classes, name, true)))
		select_by_symbol(selection, options, classes, name);
}

static void find_classes(const struct dwarves_model *model, const char *name, type_vector *classes)
{
	const struct dwarves_type *type;
	size_t count_before = classes->count;
	bool as_glob = is_glob(name) && !dwarves_model_find(model, name, NULL);

	for (size_t i = 0; as_glob && (type = dwarves_model_type(model, i)); i++) {
		if (!dwarves_type_name(type) || !dwarves_type_summary(type_body(type)))
			continue;

		char *whole_name = qualified_name(type);

		if (fnmatch(name, whole_name, 0) == 0 || fnmatch(name, dwarves_type_name(type), 0) == 0)
			require_memory(vector_push(classes, type));
		free(whole_name);
	}
	if (classes->count == count_before)
		lookup_types(model, name, false, classes);
}

static void check_address(struct selection *selection, const struct options *options,
			  const type_vector *classes, const struct address *address)
{
	for (size_t i = 0; i < selection->functions.count; i++)
		if (function_holds(selection->functions.items[i], address))
			return;

	const struct dwarves_symbol *symbol = symbol_at(selection->model, address);
	bool is_declared = symbol && symbol->function && symbol->status == DWARVES_SYMBOL_DECLARED;

	if (is_declared && !options->names.count && passes_filters(options, classes, symbol->function))
		require_memory(vector_push(&selection->functions, symbol->function));
	else if (was_read(selection->model))
		complain("No function found at %s!", address->text);
	if (symbol && symbol->status != DWARVES_SYMBOL_DESCRIBED)
		explain_symbol(remark, symbol);
}

static void select_functions(struct selection *selection, struct options *options)
{
	const struct dwarves_function *function;
	type_vector classes = { 0 };

	for (size_t i = 0; i < options->addresses.count; i++) {
		struct address *address = &options->addresses.items[i];
		const struct dwarves_symbol *symbol =
			address->symbol ? symbol_named(selection->model, address->symbol) : NULL;

		address->alias = symbol && symbol->status == DWARVES_SYMBOL_ALIAS ? symbol->place : NULL;
	}
	for (size_t i = 0; i < options->classes.count; i++)
		find_classes(selection->model, options->classes.items[i], &classes);
	for (size_t i = 0; i < options->names.count; i++)
		select_named(selection, options, &classes, options->names.items[i]);
	for (size_t i = 0; !options->names.count && (function = dwarves_model_function(selection->model, i));
	     i++)
		if (function_has_definition(function) && passes_filters(options, &classes, function))
			require_memory(vector_push(&selection->functions, function));
	for (size_t i = 0; i < options->addresses.count; i++)
		check_address(selection, options, &classes, &options->addresses.items[i]);
	vector_free(&classes);
}

static void remark_missing_symbols(const struct options *options, const struct dwarves_model *model)
{
	for (size_t i = 0; i < options->names.count && was_read(model); i++)
		if (!symbol_named(model, options->names.items[i]))
			remark("no symbol of code is called '%s'", options->names.items[i]);
}

void selection_load(struct selection *selection, struct options *options, unsigned parts)
{
	*selection = (struct selection){ .model = load_model(options, parts) };
	if (options_list_symbols(options))
		remark_missing_symbols(options, selection->model);
	else
		select_functions(selection, options);
}

void selection_free(struct selection *selection)
{
	dwarves_model_free(selection->model);
	vector_free(&selection->functions);
}
