#include "pfunct/selection.h"

#include <fnmatch.h>
#include <string.h>

#include "base/cxx_name.h"
#include "command.h"
#include "dwarves_query.h"
#include "lookup.h"
#include "symbol_report.h"

/* What may_be_wanted() compares with: the loader's context belongs to inputs_load(). */
static const struct options *loading_for;

static bool is_glob(const char *name)
{
	return strpbrk(name, "*?[");
}

bool symbol_is_called(const char *symbol, const char *wanted)
{
	size_t length = strlen(wanted);

	return (strncmp(symbol, wanted, length) == 0 && strchr("@", symbol[length])) ||
	       (is_glob(wanted) && fnmatch(wanted, symbol, 0) == 0);
}

bool copy_holds(const struct dwarves_copy *copy, const struct address *wanted, uint64_t *address)
{
	const struct dwarves_place *place = copy->place;
	uint64_t start = place->flags & DWARVES_PLACE_UNLINKED ? place->offset : place->address;
	uint64_t offset = wanted->symbol ? wanted->number : wanted->number - start;

	*address = place->address + offset;
	if (offset >= place->size)
		return false;
	return !wanted->symbol || (copy->symbol && strcmp(copy->symbol, wanted->symbol) == 0) ||
	       (wanted->alias && wanted->alias->input == place->input &&
		wanted->alias->address == place->address);
}

static bool holds_address(const struct dwarves_function *function, const struct address *wanted)
{
	uint64_t address;

	for (size_t i = 0; dwarves_function_copy(function, i); i++)
		if (copy_holds(dwarves_function_copy(function, i), wanted, &address))
			return true;
	return false;
}

static bool is_called(const struct dwarves_function *function, const char *wanted)
{
	const struct dwarves_entity *entity = function->entity;
	const struct dwarves_copy *copy;
	struct words name = words_of(entity->qualified_name);

	if (strncmp(wanted, "::", 2) == 0)
		return cxx_name_reads_as(name, words_of(wanted + 2));
	for (; name.start; name = cxx_name_inner_parts(name))
		if (cxx_name_reads_as(name, words_of(wanted)))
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

static bool holds_any_address(const struct options *options, const struct dwarves_function *function)
{
	for (size_t i = 0; i < options->addresses.count; i++)
		if (holds_address(function, &options->addresses.items[i]))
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

static bool has_definition(const struct dwarves_function *function)
{
	return !(function->entity->flags & (DWARVES_UNDEFINED | DWARVES_FROM_DECLARATION));
}

/* The first symbol of code that is called @name, or NULL. */
static const struct dwarves_symbol *symbol_named(const struct dwarves_model *model, const char *name)
{
	const struct dwarves_symbol *symbol;

	for (size_t i = 0; (symbol = dwarves_model_symbol(model, i)); i++)
		if (symbol->is_code && symbol_is_called(symbol->name, name))
			return symbol;
	return NULL;
}

/* The first symbol of code that holds @address, or NULL. */
static const struct dwarves_symbol *symbol_at(const struct dwarves_model *model,
					      const struct address *address)
{
	const struct dwarves_symbol *symbol;

	if (address->symbol) {
		symbol = symbol_named(model, address->symbol);
		return symbol && address->number < max_u64(symbol->place->size, 1) ? symbol : NULL;
	}
	for (size_t i = 0; (symbol = dwarves_model_symbol(model, i)); i++) {
		const struct dwarves_place *place = symbol->place;
		uint64_t start = place->flags & DWARVES_PLACE_UNLINKED ? place->offset : place->address;

		if (symbol->is_code && address->number - start < place->size)
			return symbol;
	}
	return NULL;
}

/* "'NAME' is an alias of OTHER", through complain() or remark(). */
static void explain_symbol(void (*say)(const char *format, ...), const struct dwarves_symbol *symbol)
{
	struct out reason = { 0 };

	out_symbol_reason(&reason, symbol);
	say("'%s' is %s", symbol->name, out_peek(&reason));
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
		is_declared |= is_called(function, name);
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
		if (!has_definition(function) ||
		    !(as_glob ? matches_glob(function, name) : is_called(function, name)))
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
		if (holds_address(selection->functions.items[i], address))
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
		if (has_definition(function) && passes_filters(options, &classes, function))
			require_memory(vector_push(&selection->functions, function));
	for (size_t i = 0; i < options->addresses.count; i++)
		check_address(selection, options, &classes, &options->addresses.items[i]);
	vector_free(&classes);
}

/* Every way to name a function has the start of its plain name in it, but for a mangled name or a glob. */
static bool may_mean(const char *wanted, const char *name)
{
	return memmem(wanted, strlen(wanted), name, strcspn(name, "<")) || strncmp(wanted, "_Z", 2) == 0 ||
	       strncmp(wanted, "_R", 2) == 0 || is_glob(wanted);
}

static bool may_be_wanted(void *context __attribute__((unused)), const char *name,
			  const struct dwarves_type *prototype __attribute__((unused)))
{
	const struct options *options = loading_for;

	for (size_t i = 0; i < options->names.count; i++)
		if (may_mean(options->names.items[i], name))
			return true;
	for (size_t i = 0; !options->names.count && i < options->addresses.count; i++)
		if (may_mean(options->addresses.items[i].symbol, name))
			return true;
	return false;
}

static bool asks_by_name(const struct options *options)
{
	bool has_only_symbols = options->addresses.count;

	for (size_t i = 0; i < options->addresses.count; i++)
		has_only_symbols &= options->addresses.items[i].symbol != NULL;
	return options->names.count || has_only_symbols;
}

/* Whether @name is a symbol whose function, which has another name, may_be_wanted() could have passed over.
 */
static bool may_be_alias(const struct dwarves_model *model, const char *name)
{
	const struct dwarves_symbol *symbol = name && !is_glob(name) ? symbol_named(model, name) : NULL;

	return symbol &&
	       (symbol->status == DWARVES_SYMBOL_DECLARED || symbol->status == DWARVES_SYMBOL_OMITTED ||
		symbol->status == DWARVES_SYMBOL_NO_DEBUG_INFO);
}

static bool may_want_alias(const struct options *options, const struct dwarves_model *model)
{
	bool may = false;

	for (size_t i = 0; i < options->names.count; i++)
		may |= may_be_alias(model, options->names.items[i]);
	for (size_t i = 0; i < options->addresses.count; i++)
		may |= may_be_alias(model, options->addresses.items[i].symbol);
	return may;
}

static struct dwarves_model *load(struct options *options, unsigned parts)
{
	return inputs_load(&options->inputs, options->files.items, options->files.count, parts);
}

/* Bodies take most of the time and memory, so only those of functions with a likely name are read. */
static struct dwarves_model *load_named(struct options *options, unsigned parts)
{
	loading_for = options;
	options->inputs.load.keep_function = may_be_wanted;

	struct dwarves_model *model = load(options, parts);

	options->inputs.load.keep_function = NULL;
	loading_for = NULL;
	if (dwarves_model_problem(model, 0) || !may_want_alias(options, model))
		return model;
	dwarves_model_free(model);
	return load(options, parts);
}

static void remark_missing_symbols(const struct options *options, const struct dwarves_model *model)
{
	for (size_t i = 0; i < options->names.count && was_read(model); i++)
		if (!symbol_named(model, options->names.items[i]))
			remark("no symbol of code is called '%s'", options->names.items[i]);
}

void selection_load(struct selection *selection, struct options *options, unsigned parts)
{
	/* Only all the bodies tell where a function was inlined. */
	bool needs_all_bodies = options->report == 't' || options->inlined || options->uninlined;

	if (needs_all_bodies)
		parts |= DWARVES_LOAD_BODIES;
	if (options->names.count || options->addresses.count)
		parts |= DWARVES_LOAD_SYMBOLS;

	bool is_narrowed = (parts & DWARVES_LOAD_BODIES) && !needs_all_bodies && asks_by_name(options);

	*selection = (struct selection){ .model = is_narrowed ? load_named(options, parts)
							      : load(options, parts) };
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
