#include "pfunct/loading.h"

#include <string.h>

#include "base/util.h"
#include "command.h"
#include "pfunct/naming.h"

/* What may_be_wanted() compares with: the loader's context belongs to inputs_load(). */
static const struct options *loading_for;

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

/* Whether @name may be an alias of a function that may_be_wanted() has passed over. */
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

/* The symbols explain a name or an address that no function has. */
static struct dwarves_model *load(struct options *options, unsigned parts)
{
	if (options->names.count || options->addresses.count)
		parts |= DWARVES_LOAD_SYMBOLS;
	return inputs_load(&options->inputs, options->files.items, options->files.count, parts);
}

/* Bodies take most of the time and memory, so only those of functions with a likely name are read. */
static void narrow(struct options *options, bool is_narrowed)
{
	loading_for = is_narrowed ? options : NULL;
	options->inputs.load.keep_function = is_narrowed ? may_be_wanted : NULL;
}

static struct dwarves_model *load_named(struct options *options, unsigned parts)
{
	narrow(options, true);

	struct dwarves_model *model = load(options, parts);

	narrow(options, false);
	if (dwarves_model_problem(model, 0) || !may_want_alias(options, model))
		return model;
	dwarves_model_free(model);
	return load(options, parts);
}

/* What an excerpt tells of one name or address, from best to worst. */
enum answer {
	ANSWERED,
	NEEDS_DECLARATIONS, /* the prototype of assembly is that of its declaration */
	UNANSWERED,
};

/* One of @name and @address is NULL. */
static enum answer answer_for(const struct dwarves_model *model, const char *name,
			      const struct address *address)
{
	const struct dwarves_function *function;
	enum answer answer = UNANSWERED;

	for (size_t i = 0; (function = dwarves_model_function(model, i)); i++) {
		if (!function_has_definition(function) ||
		    !(name ? dwarves_function_is_called(function, name) : function_holds(function, address)))
			continue;
		if (function->entity->flags & DWARVES_ASSEMBLY)
			return NEEDS_DECLARATIONS;
		answer = ANSWERED;
	}
	return answer;
}

static enum answer worst_answer(const struct dwarves_model *model, const struct options *options)
{
	enum answer worst = ANSWERED;

	for (size_t i = 0; i < options->names.count; i++)
		worst = max_u64(worst, answer_for(model, options->names.items[i], NULL));
	for (size_t i = 0; i < options->addresses.count; i++)
		worst = max_u64(worst, answer_for(model, NULL, &options->addresses.items[i]));
	return worst;
}

static bool suits_excerpt(const struct options *options, unsigned parts)
{
	if ((!options->names.count && !options->addresses.count) || options->classes.count ||
	    (parts & (DWARVES_LOAD_SYMBOLS | DWARVES_LOAD_UNITS)))
		return false;
	for (size_t i = 0; i < options->names.count; i++)
		if (is_glob(options->names.items[i]))
			return false;
	return true;
}

static struct dwarves_model *try_excerpt(struct options *options, unsigned parts,
					 const struct dwarves_excerpt_opts *wanted)
{
	const char *const *paths = options->files.items;
	struct dwarves_model *model = inputs_try_excerpt(&options->inputs, paths, options->files.count,
							 parts & ~DWARVES_LOAD_DECLARATIONS, wanted);
	enum answer answer = model ? worst_answer(model, options) : UNANSWERED;

	if (answer == ANSWERED)
		return model;
	dwarves_model_free(model);
	return answer == UNANSWERED
		       ? NULL
		       : inputs_try_excerpt(&options->inputs, paths, options->files.count, parts, wanted);
}

typedef VECTOR(const char *) text_list;

/* Add the names of the functions in @model that hold the addresses. They last as long as it does. */
static void add_holders(const struct options *options, const struct dwarves_model *model, text_list *names)
{
	const struct dwarves_function *function;

	for (size_t i = 0; (function = dwarves_model_function(model, i)); i++)
		for (size_t j = 0; j < options->addresses.count; j++)
			if (function_holds(function, &options->addresses.items[j]))
				require_memory(vector_push(names, function->entity->name));
}

/* Only the units that have the names and addresses; NULL if those leave one of them unexplained. */
static struct dwarves_model *load_excerpt(struct options *options, unsigned parts)
{
	text_list names = { 0 };
	VECTOR(uint64_t) numbers = { 0 };

	for (size_t i = 0; i < options->names.count; i++)
		require_memory(vector_push(&names, options->names.items[i]));
	for (size_t i = 0; i < options->addresses.count; i++) {
		const struct address *address = &options->addresses.items[i];

		require_memory(address->symbol ? vector_push(&names, address->symbol)
					       : vector_push(&numbers, address->number));
	}

	struct dwarves_excerpt_opts wanted = { .size = sizeof(wanted),
					       .function_names = names.items,
					       .function_name_count = names.count,
					       .addresses = numbers.items,
					       .address_count = numbers.count };
	struct dwarves_model *model = try_excerpt(options, parts, &wanted);

	/* In an object a number is an offset, which each of its sections may have. */
	if (model && numbers.count && dwarves_file_info(options->inputs.file)->is_unlinked) {
		dwarves_model_free(model);
		model = NULL;
	}
	/* A number leads to one unit. Others may have more copies, which only --locations ignores. */
	if (model && numbers.count && options->report != KEY_LOCATIONS) {
		struct dwarves_model *first = model;

		add_holders(options, first, &names);
		wanted.function_names = names.items;
		wanted.function_name_count = names.count;
		model = try_excerpt(options, parts, &wanted);
		dwarves_model_free(first);
	}
	vector_free(&names);
	vector_free(&numbers);
	return model;
}

struct dwarves_model *load_model(struct options *options, unsigned parts)
{
	/* Only all the bodies tell where a function was inlined. */
	if (options->report == 't' || options->inlined || options->uninlined)
		return load(options, parts | DWARVES_LOAD_BODIES);

	bool is_narrowed = (parts & DWARVES_LOAD_BODIES) && asks_by_name(options);
	struct dwarves_model *model = NULL;

	if (suits_excerpt(options, parts)) {
		narrow(options, is_narrowed);
		model = load_excerpt(options, parts);
		narrow(options, false);
	}
	if (model) {
		complain_of_problems(model);
		return model;
	}
	return is_narrowed ? load_named(options, parts) : load(options, parts);
}
