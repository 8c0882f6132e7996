#include "heat/image/globals.h"

#include <fnmatch.h>
#include <string.h>

enum {
	LONGEST_NAME = 512
};

/* Keeps offsets in the thread-local block apart from addresses, as keys. */
static const uint64_t thread_key = UINT64_C(1) << 62;

static const struct shape *shape_in(struct image *image, const char *unit_name,
				    const struct dwarves_type *type)
{
	return shape_of(image->types, (struct origin){ .file = image->dwarf, .unit_name = unit_name }, type);
}

static struct global *add_global(struct image *image, uint64_t key, struct global global)
{
	struct global *kept = types_allocate(image->types, sizeof(*kept));

	if (!kept || !types_check(image->types, map_put(&image->globals, key, kept)))
		return NULL;
	*kept = global;
	kept->shape = shape_in(image, NULL, NULL);
	return kept;
}

static void describe(struct image *image, struct global *global, const struct dwarves_variable *variable)
{
	const struct dwarves_entity *entity = variable->entity;

	global->name = entity->qualified_name ?: global->name;
	global->is_per_cpu = variable->place && (variable->place->flags & DWARVES_PLACE_PER_CPU);
	if (!(entity->flags & DWARVES_UNTYPED))
		global->shape =
			shape_defined(image->types, shape_in(image, entity->position.unit, entity->type));
}

/* A model with the variables called @name, or NULL. */
static const struct dwarves_model *load_variables(struct image *image, const char *name, unsigned parts)
{
	const struct dwarves_excerpt_opts wanted = { .size = sizeof(wanted),
						     .variable_names = &name,
						     .variable_name_count = 1 };
	const struct dwarves_load_opts opts = { .size = sizeof(opts),
						.parts = DWARVES_LOAD_VARIABLES | parts };
	struct dwarves_model *model = NULL;

	if (!image->dwarf ||
	    !types_absorb(image->types, dwarves_file_excerpt(image->dwarf, &wanted, &opts, &model)))
		return NULL;
	if (types_check(image->types, vector_push(&image->excerpts, model)))
		return model;
	dwarves_model_free(model);
	return NULL;
}

/*
 * The name in the source of the variable whose symbol is @symbol: gcc's "count.1", clang's "main.count", and
 * "_ZN2ns5countE" all give "count".
 */
static void plain_name(const char *symbol, char name[static LONGEST_NAME])
{
	bool is_mangled = strncmp(symbol, "_Z", 2) == 0;
	size_t length = 0;

	for (const char *at = symbol; *at && *at != '@';) {
		char *after = (char *)at;
		size_t part = is_mangled ? strtoul(at, &after, 10) : strcspn(at, ".@");

		part = strnlen(after, part);
		if (part && part < LONGEST_NAME && !strchr("0123456789", *after))
			memcpy(name, after, length = part);
		at = after + part + (after + part == at);
	}
	name[length] = '\0';
}

static const struct global *import_at(struct image *image, uint64_t address)
{
	uint64_t start = address - (address - image->first_import) % IMPORT_SPAN;
	const char *symbol = image_import_at(image, address);
	struct global *global = map_get(&image->globals, start);
	const struct dwarves_variable *variable;
	char name[LONGEST_NAME];

	if (global ||
	    !(global = add_global(image, start,
				  (struct global){ .name = symbol, .address = start, .size = IMPORT_SPAN })))
		return global;
	plain_name(symbol, name);

	const struct dwarves_model *model = load_variables(image, name, DWARVES_LOAD_DECLARATIONS);

	for (size_t i = 0; model && (variable = dwarves_model_variable(model, i)); i++)
		if (strcmp(variable->entity->linkage_name ?: variable->entity->name ?: "", symbol) == 0)
			describe(image, global, variable);
	return global;
}

const struct global *global_at(struct image *image, uint64_t address)
{
	if (image_import_at(image, address))
		return import_at(image, address);

	/* To learn from the DWARF that a literal is no variable, all of it would be read. */
	const struct symbol *symbol = image_symbol_at(image, address);

	if (!symbol || symbol->is_code)
		return NULL;

	struct global *global = map_get(&image->globals, symbol->address);
	const struct dwarves_variable *variable = NULL;
	bool is_generated = strncmp(symbol->name, "_ZT", 3) == 0 || strncmp(symbol->name, "CSWTCH.", 7) == 0;

	if (global)
		return global;
	global = add_global(
		image, symbol->address,
		(struct global){ .name = symbol->name, .address = symbol->address, .size = symbol->size });
	if (global && image->dwarf && !is_generated &&
	    types_absorb(image->types, dwarves_file_variable_at(image->dwarf, symbol->address, &variable)) &&
	    variable) {
		describe(image, global, variable);
		global->address = variable->place->address;
		global->size = variable->place->size;
	}
	return global;
}

const struct global *thread_variable_at(struct image *image, uint64_t offset)
{
	const struct thread_symbol *symbol = NULL;
	const struct dwarves_variable *variable;
	char name[LONGEST_NAME];

	if (image_import_at(image, offset))
		return import_at(image, offset);
	for (size_t i = 0; !symbol && i < image->thread_symbols.count; i++)
		if (offset - image->thread_symbols.items[i].offset < image->thread_symbols.items[i].size)
			symbol = &image->thread_symbols.items[i];
	if (!symbol)
		return NULL;

	struct global *global = map_get(&image->globals, thread_key + symbol->offset);

	if (global || !(global = add_global(image, thread_key + symbol->offset,
					    (struct global){ .name = symbol->name,
							     .address = symbol->offset,
							     .size = symbol->size })))
		return global;
	plain_name(symbol->name, name);

	const struct dwarves_model *model = load_variables(image, name, 0);

	for (size_t i = 0; model && (variable = dwarves_model_variable(model, i)); i++)
		if (variable->place && (variable->place->flags & DWARVES_PLACE_THREAD_LOCAL) &&
		    variable->place->address == symbol->offset)
			describe(image, global, variable);
	return global;
}

static bool matches_any(const char *name, const char *const *patterns)
{
	while (*patterns && fnmatch(*patterns, name, 0) != 0)
		patterns++;
	return *patterns;
}

/* Its symbol, without any "@plt". False if it has none. */
static bool function_name(struct image *image, uint64_t address, char name[static LONGEST_NAME],
			  bool *is_stub)
{
	const char *text = image_import_at(image, address);
	const struct symbol *symbol = text ? NULL : image_symbol_at(image, address);

	*is_stub = text || (symbol && strstr(symbol->name, "@plt"));
	text = symbol ? symbol->name : text;
	if (text)
		snprintf(name, LONGEST_NAME, "%.*s", (int)min_u64(strcspn(text, "@"), LONGEST_NAME), text);
	return text;
}

static const struct dwarves_function *function_at(struct image *image, uint64_t address)
{
	static const char *const untyped[] = {
		"*alloc*", "mem*", "str*", "_Zn[wa]*", "__tls_get_addr", NULL
	};
	const struct dwarves_function *const *functions = NULL;
	const struct dwarves_copy *copy = NULL;
	char name[LONGEST_NAME];
	bool is_stub = false;
	size_t count = 0;

	if (function_name(image, address, name, &is_stub) && is_stub) {
		/* The search for a declaration is slow, and those of the C library would tell nothing. */
		if (matches_any(name, untyped) ||
		    !types_absorb(image->types,
				  dwarves_file_functions(image->dwarf, name, &functions, &count)))
			return NULL;
		return count == 1 ? functions[0] : NULL;
	}
	if (!types_absorb(image->types, dwarves_file_function_at(image->dwarf, address, &copy)) || !copy)
		return NULL;
	return copy->place->address == address ? copy->function : NULL;
}

const struct shape *result_of_function(struct image *image, uint64_t address)
{
	const struct shape *result = map_get(&image->results, address);

	if (result)
		return result;

	const struct dwarves_function *function = image->dwarf ? function_at(image, address) : NULL;

	result = shape_in(image, NULL, NULL);
	if (function)
		result = shape_target(image->types, shape_in(image, function->entity->position.unit,
							     function->entity->type));
	types_check(image->types, map_put(&image->results, address, result));
	return result;
}

bool function_never_returns(struct image *image, uint64_t address)
{
	static const char *const names[] = {
		"abort",
		"exit",
		"_exit",
		"panic",
		"__assert_fail",
		"*longjmp*",
		"__stack_chk_fail",
		"__fortify_panic",
		"fortify_panic",
		"_Unwind_Resume",
		"__cxa_*throw*",
		"_ZSt*__throw_*",
		"_ZSt9terminatev",
		"_ZN4core9panicking*",
		NULL,
	};
	char name[LONGEST_NAME];
	bool is_stub;

	return function_name(image, address, name, &is_stub) && matches_any(name, names);
}

const struct shape *task_shape(struct image *image)
{
	const struct dwarves_type *const *found = NULL;
	size_t count = 0;

	if (!image->dwarf ||
	    !types_absorb(image->types, dwarves_file_types(image->dwarf, "task_struct", &found, &count)))
		count = 0;
	return shape_in(image, NULL, count ? found[0] : NULL);
}
