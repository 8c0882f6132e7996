#include "heat/image/globals.h"

#include <string.h>

/* Keeps offsets in the thread-local block apart from addresses, as keys. */
static const uint64_t thread_key = UINT64_C(1) << 62;

static uint64_t key_of(const struct global *global)
{
	return global->address + (global->is_thread_local ? thread_key : 0);
}

static void start_global(struct image *image, struct global *global)
{
	const struct global *known =
		image->principal ? map_get(&image->principal->own.globals, key_of(global)) : NULL;

	if (known && !known->is_wanted) {
		*global = *known;
		global->shape = shape_of(image->types, known->shape->origin, known->shape->namer);
		return;
	}
	global->shape = image_shape(image, NULL, NULL);
	/* A vtable, or a switch that became an array. */
	global->is_wanted = image->dwarf && strncmp(global->name, "_ZT", 3) != 0 &&
			    strncmp(global->name, "CSWTCH.", 7) != 0 &&
			    types_check(image->types, vector_push(&image->own.wanted_globals, global));
}

const struct global *global_like(struct image *image, const struct global *symbol)
{
	struct global *global = map_get(&image->own.globals, key_of(symbol));

	if (!global) {
		global = arena_copy(&image->types->arena, symbol, sizeof(*symbol));
		if (!types_check(image->types,
				 global && map_put(&image->own.globals, key_of(symbol), global)))
			return NULL;
		start_global(image, global);
	}
	image->own.misses += global->is_wanted;
	return global;
}

static const struct global *import_at(struct image *image, uint64_t address)
{
	uint64_t start = address - (address - image->first_import) % IMPORT_SPAN;

	return global_like(image, &(struct global){ .name = image_import_at(image, address),
						    .address = start,
						    .size = IMPORT_SPAN });
}

const struct global *global_at(struct image *image, uint64_t address)
{
	if (image_import_at(image, address))
		return import_at(image, address);

	const struct symbol *symbol = image_symbol_at(image, address);

	if (!symbol || symbol->is_code)
		return NULL;
	return global_like(
		image,
		&(struct global){ .name = symbol->name, .address = symbol->address, .size = symbol->size });
}

const struct global *thread_variable_at(struct image *image, uint64_t offset)
{
	if (image_import_at(image, offset))
		return import_at(image, offset);
	for (size_t i = 0; i < image->thread_symbols.count; i++) {
		const struct thread_symbol *symbol = &image->thread_symbols.items[i];

		if (offset - symbol->offset < symbol->size)
			return global_like(image, &(struct global){ .name = symbol->name,
								    .address = symbol->offset,
								    .size = symbol->size,
								    .is_thread_local = true });
	}
	return NULL;
}

const struct shape *task_shape(struct image *image)
{
	const struct dwarves_type *const *found = NULL;
	size_t count = 0;

	if (!image->dwarf ||
	    !types_absorb(image->types, dwarves_file_types(image->dwarf, "task_struct", &found, &count)))
		count = 0;
	return image_shape(image, NULL, count ? found[0] : NULL);
}

/* What one excerpt is to hold. */
struct request {
	struct arena arena;
	VECTOR(const char *) names;
	VECTOR(uint64_t) addresses; /* of all that is to be read; empty to go by the names alone */
	bool is_whole;
};

/*
 * Ask for each word of @symbol that may be the variable's name in the source. That is "count" for gcc's
 * "count.1", clang's "main.count", and "_ZN2ns5countE".
 */
static void add_names(struct request *request, const char *symbol)
{
	bool is_mangled = strncmp(symbol, "_Z", 2) == 0;

	for (const char *at = symbol; *at && *at != '@';) {
		char *word = (char *)at;
		size_t length = is_mangled ? strtoul(at, &word, 10) : strcspn(at, ".@");

		length = strnlen(word, length);
		at = word + length + (word + length == at);
		if (!length || strchr("0123456789", *word) ||
		    strncmp(word, "lto_priv", length > 8 ? length : 8) == 0)
			continue;

		char *name = arena_zalloc(&request->arena, length + 1);

		request->is_whole &= name && vector_push(&request->names, memcpy(name, word, length));
	}
}

static int compare_addresses(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Frees @request. NULL if it asks for nothing, or cannot be met. */
static const struct dwarves_model *load(struct image *image, struct request *request, size_t code_count,
					unsigned parts)
{
	vector_sort(&request->addresses, compare_addresses);

	const struct dwarves_excerpt_opts wanted = { .size = sizeof(wanted),
						     .addresses = image->own.wanted_code.items,
						     .address_count = code_count,
						     .variable_names = request->names.items,
						     .variable_name_count = request->names.count,
						     .only_at = request->addresses.items,
						     .only_at_count = request->addresses.count };
	const struct dwarves_load_opts opts = { .size = sizeof(opts), .parts = parts };
	struct dwarves_model *model = NULL;

	if (types_check(image->types,
			request->is_whole && vector_reserve(&image->excerpts, image->excerpts.count + 1)) &&
	    (code_count || request->names.count) &&
	    types_absorb(image->types, dwarves_file_excerpt(image->dwarf, &wanted, &opts, &model)))
		image->excerpts.items[image->excerpts.count++] = model;
	for (size_t i = 0; model && dwarves_model_problem(model, i); i++)
		types_remark(image->types, dwarves_model_problem(model, i));
	arena_free(&request->arena);
	vector_free(&request->names);
	vector_free(&request->addresses);
	return model;
}

static void describe(struct image *image, struct global *global, const struct dwarves_variable *variable)
{
	const struct dwarves_entity *entity = variable->entity;

	global->name = entity->qualified_name ?: global->name;
	global->is_per_cpu = variable->place && (variable->place->flags & DWARVES_PLACE_PER_CPU);
	global->is_wanted = false;
	if (!(entity->flags & DWARVES_UNTYPED))
		global->shape = image_shape(image, entity->position.unit, entity->type);
}

static void describe_placed(struct image *image, const struct dwarves_model *model)
{
	const struct dwarves_variable *variable;

	for (size_t i = 0; model && (variable = dwarves_model_variable(model, i)); i++) {
		const struct dwarves_place *place = variable->place;
		uint64_t key =
			place ? place->address + (place->flags & DWARVES_PLACE_THREAD_LOCAL ? thread_key : 0)
			      : 0;
		struct global *global = place ? map_get(&image->own.globals, key) : NULL;

		if (global && global->is_wanted)
			describe(image, global, variable);
	}
}

/* An import has no address here, and some compilers give none for a thread-local variable. */
static bool goes_by_name(const struct image *image, const struct global *global)
{
	return global->is_thread_local || image_import_at(image, global->address);
}

static void load_by_address(struct image *image)
{
	const unsigned bodies = DWARVES_LOAD_BODIES | DWARVES_LOAD_LOCATIONS | DWARVES_LOAD_EXPRESSIONS;
	struct request request = { .is_whole = true };

	for (size_t i = 0; i < image->own.wanted_code.count; i++)
		request.is_whole &= vector_push(&request.addresses, image->own.wanted_code.items[i]) &&
				    map_put(&image->sought_code, image->own.wanted_code.items[i], image);
	for (size_t i = 0; i < image->own.wanted_globals.count; i++) {
		const struct global *global = image->own.wanted_globals.items[i];

		if (goes_by_name(image, global))
			continue;
		request.is_whole &= vector_push(&request.addresses, global->address);
		add_names(&request, global->name);
	}

	const struct dwarves_model *model = load(image, &request, image->own.wanted_code.count,
						 image->own.wanted_code.count ? bodies : 0);

	if (model)
		add_described_functions(image, model);
	describe_placed(image, model);
}

/* clang gives no location for a thread-local variable on arm64 (test_thread_local_variables_in_every_model).
 */
static bool is_described_by(const struct global *global, const struct dwarves_variable *variable)
{
	const struct dwarves_entity *entity = variable->entity;

	if (strcmp(entity->linkage_name ?: entity->name ?: "", global->name) != 0)
		return false;
	if (global->is_thread_local)
		return !variable->place && dwarves_type_size(entity->type) == global->size;
	return entity->flags & DWARVES_EXTERNAL;
}

static void load_by_name(struct image *image)
{
	struct request request = { .is_whole = true };
	const struct dwarves_variable *variable;

	for (size_t i = 0; i < image->own.wanted_globals.count; i++)
		if (goes_by_name(image, image->own.wanted_globals.items[i]))
			add_names(&request, image->own.wanted_globals.items[i]->name);

	const struct dwarves_model *model = load(image, &request, 0, DWARVES_LOAD_DECLARATIONS);

	describe_placed(image, model);
	for (size_t i = 0; model && i < image->own.wanted_globals.count; i++) {
		struct global *global = image->own.wanted_globals.items[i];

		for (size_t j = 0; global->is_wanted && goes_by_name(image, global) &&
				   (variable = dwarves_model_variable(model, j));
		     j++)
			if (is_described_by(global, variable))
				describe(image, global, variable);
	}
}

void image_load_wanted(struct image *image)
{
	load_by_address(image);
	load_by_name(image);
	for (size_t i = 0; i < image->own.wanted_globals.count; i++)
		image->own.wanted_globals.items[i]->is_wanted = false;
	image->own.wanted_code.count = image->own.wanted_globals.count = 0;
}
